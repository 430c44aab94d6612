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

/// A static extent that is known only at run time.
inline constexpr std::int64_t dynamic = -1;

inline constexpr int max_rank = 8;

/// Up to 8 extents. The last two are rows and columns; those before them are the batch.
class shape {
public:
    REAM_PER_TARGET shape() = default;

    template <std::integral... Extents>
    requires(sizeof...(Extents) > 0) REAM_PER_TARGET shape(Extents... extents) {
        static_assert(sizeof...(Extents) <= max_rank, "ream::shape holds at most 8 extents");
        (push_back(static_cast<std::int64_t>(extents)), ...);
    }

    REAM_PER_TARGET explicit shape(std::span<const std::int64_t> extents) {
        for (const auto extent : extents) push_back(extent);
    }

    [[nodiscard]] REAM_PER_TARGET int rank() const noexcept { return rank_; }

    /// The number of elements: 1 at rank 0.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept {
        std::int64_t product = 1;
        for (const auto extent : *this) product *= extent;
        return product;
    }

    /// The extent of an axis; negative axes count from the end.
    [[nodiscard]] REAM_PER_TARGET std::int64_t operator[](std::int64_t axis) const {
        if (axis < -rank_ || axis >= rank_) detail::fail("shape", "axis ", axis, " is out of range for rank ", rank_);
        return begin()[axis < 0 ? axis + rank_ : axis];
    }

    [[nodiscard]] REAM_PER_TARGET const std::int64_t* begin() const noexcept { return extents_.data(); }
    [[nodiscard]] REAM_PER_TARGET const std::int64_t* end() const noexcept { return extents_.data() + rank_; }

    /// Appends an axis.
    REAM_PER_TARGET void push_back(std::int64_t extent) {
        if (rank_ == max_rank) detail::fail("shape", "at most ", max_rank, " axes are supported");
        if (extent < 0) detail::fail("shape", "extent ", extent, " is negative");
        // Empty axes count as 1, so that no stride or partial product overflows either.
        if (extent > 1 && __builtin_mul_overflow(bound_, extent, &bound_)) {
            detail::fail("shape", "the number of elements overflows 64 bits");
        }
        extents_[static_cast<std::size_t>(rank_++)] = extent;
    }

    REAM_PER_TARGET friend bool operator==(const shape& a, const shape& b) noexcept {
        if (a.rank_ != b.rank_) return false;
        for (int axis = 0; axis < a.rank_; ++axis) {
            if (a.begin()[axis] != b.begin()[axis]) return false;
        }
        return true;
    }

    REAM_PER_TARGET friend void append_text(std::string& text, const shape& s) {
        text += '(';
        for (int axis = 0; axis < s.rank_; ++axis) text += (axis > 0 ? ", " : "") + std::to_string(s.begin()[axis]);
        text += ')';
    }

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
