// The extents of a batch of matrices.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>

#include "errors.hpp"

namespace ream {

/// Stands in place of a static extent, to say that the extent is known only at run time.
inline constexpr std::int64_t dynamic = -1;

/// The largest number of axes that a shape can have.
inline constexpr int max_rank = 8;

/// The extents of up to 8 axes. The last two axes are the rows and columns, and those before them are the batch.
class shape {
public:
    /// The shape of rank 0, which is that of a single number.
    REAM_PER_TARGET shape() = default;

    /// A shape with the given extents, as in `shape{n, 3, 3}`.
    /// @throws shape_error as `push_back` does.
    template <std::integral... Extents>
    requires(sizeof...(Extents) > 0) REAM_PER_TARGET shape(Extents... extents) {
        static_assert(sizeof...(Extents) <= max_rank, "ream::shape holds at most 8 extents");
        (push_back(static_cast<std::int64_t>(extents)), ...);
    }

    /// A shape whose rank is known only at run time.
    /// @throws shape_error as `push_back` does.
    REAM_PER_TARGET explicit shape(std::span<const std::int64_t> extents) {
        for (const auto extent : extents) push_back(extent);
    }

    /// The number of axes.
    [[nodiscard]] REAM_PER_TARGET int rank() const noexcept { return rank_; }

    /// The number of elements, which is the product of the extents. It is 1 at rank 0.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept {
        std::int64_t product = 1;
        for (const auto extent : *this) product *= extent;
        return product;
    }

    /// The extent of an axis. A negative axis counts from the end.
    /// @throws shape_error if there is no such axis.
    [[nodiscard]] REAM_PER_TARGET std::int64_t operator[](std::int64_t axis) const {
        if (axis < -rank_ || axis >= rank_) detail::fail("shape", "axis ", axis, " is out of range for rank ", rank_);
        return begin()[axis < 0 ? axis + rank_ : axis];
    }

    /// The ends of the list of extents, for iteration.
    ///@{
    [[nodiscard]] REAM_PER_TARGET const std::int64_t* begin() const noexcept { return extents_.data(); }
    [[nodiscard]] REAM_PER_TARGET const std::int64_t* end() const noexcept { return extents_.data() + rank_; }
    ///@}

    /// Appends an axis.
    /// @throws shape_error if the extent is negative, there are 8 axes already, or the size would overflow 64 bits.
    REAM_PER_TARGET void push_back(std::int64_t extent) {
        if (rank_ == max_rank) detail::fail("shape", "at most ", max_rank, " axes are supported");
        if (extent < 0) detail::fail("shape", "extent ", extent, " is negative");
        // Empty axes count as 1, so that no stride or partial product overflows either.
        if (extent > 1 && __builtin_mul_overflow(bound_, extent, &bound_)) {
            detail::fail("shape", "the number of elements overflows 64 bits");
        }
        extents_[static_cast<std::size_t>(rank_++)] = extent;
    }

    /// Whether two shapes have the same rank and the same extents.
    REAM_PER_TARGET friend bool operator==(const shape& a, const shape& b) noexcept {
        if (a.rank_ != b.rank_) return false;
        for (int axis = 0; axis < a.rank_; ++axis) {
            if (a.begin()[axis] != b.begin()[axis]) return false;
        }
        return true;
    }

    /// Appends the shape to one of ream's error messages.
    REAM_PER_TARGET friend void append_text(std::string& text, const shape& s) {
        text += '(';
        for (int axis = 0; axis < s.rank_; ++axis) text += (axis > 0 ? ", " : "") + std::to_string(s.begin()[axis]);
        text += ')';
    }

    /// Writes the shape as, for example, `(100, 3, 3)`.
    template <class Traits>
    REAM_PER_TARGET friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                                        const shape& s) {
        return out << detail::text_of(s);
    }

private:
    std::array<std::int64_t, max_rank> extents_{};
    std::int64_t bound_ = 1;
    int rank_ = 0;
};

}  // namespace ream
