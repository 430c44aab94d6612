// Axes, indices or strides, given as a braced list or any range of integers.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>

#include "pool.hpp"

namespace ream {

class index_list {
public:
    REAM_PER_TARGET index_list() = default;

    template <std::integral... Integers>
    requires(sizeof...(Integers) > 0) REAM_PER_TARGET index_list(Integers... items)
        : items_{static_cast<std::int64_t>(items)...} {}

    template <class Range>
    requires std::integral<std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>> REAM_PER_TARGET
    index_list(const Range& items) {
        for (const auto item : items) items_.push_back(static_cast<std::int64_t>(item));
    }

    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept {
        return static_cast<std::int64_t>(items_.size());
    }
    [[nodiscard]] REAM_PER_TARGET const std::int64_t* begin() const noexcept { return items_.data(); }
    [[nodiscard]] REAM_PER_TARGET const std::int64_t* end() const noexcept { return items_.data() + items_.size(); }
    [[nodiscard]] REAM_PER_TARGET std::int64_t operator[](std::int64_t i) const noexcept { return begin()[i]; }

private:
    detail::pooled_vector<std::int64_t> items_;
};

}  // namespace ream
