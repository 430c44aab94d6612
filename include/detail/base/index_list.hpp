// Axes, indices or strides, given as a braced list or any range of integers.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>

#include "pool.hpp"

namespace ream {

/// A list of axes, indices or strides. A function that takes one can be given a braced list, such as `{2, 0, 1}`, or
/// any range of integers. The list holds its own copy of them.
class index_list {
public:
    /// An empty list.
    REAM_PER_TARGET index_list() = default;

    /// A list of the given integers, which may have different types.
    template <std::integral... Integers>
    requires(sizeof...(Integers) > 0) REAM_PER_TARGET index_list(Integers... items)
        : items_{static_cast<std::int64_t>(items)...} {}

    /// A copy of a range of integers, such as a `std::vector<int>`.
    template <class Range>
    requires std::integral<std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>> REAM_PER_TARGET
    index_list(const Range& items) {
        for (const auto item : items) items_.push_back(static_cast<std::int64_t>(item));
    }

    /// The number of integers.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept {
        return static_cast<std::int64_t>(items_.size());
    }
    /// The ends of the list, for iteration.
    ///@{
    [[nodiscard]] REAM_PER_TARGET const std::int64_t* begin() const noexcept { return items_.data(); }
    [[nodiscard]] REAM_PER_TARGET const std::int64_t* end() const noexcept { return items_.data() + items_.size(); }
    ///@}
    /// The integer at position i, which is not checked.
    [[nodiscard]] REAM_PER_TARGET std::int64_t operator[](std::int64_t i) const noexcept { return begin()[i]; }

private:
    detail::pooled_vector<std::int64_t> items_;
};

}  // namespace ream
