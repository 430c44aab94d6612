// Seeded choices that are the same with every standard library.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <random>

#include "array_reference.hpp"

namespace test {

class dice {
public:
    /// The seed is scrambled, because this engine starts alike from neighbouring seeds.
    dice(unsigned seed, bool complex) : engine_((seed * 0x9E3779B97F4A7C15U) >> 33), complex_(complex) {}

    /// From 0 to count - 1, or 0 if there is no choice.
    std::int64_t below(std::int64_t count) { return count > 1 ? static_cast<std::int64_t>(engine_() >> 4) % count : 0; }
    bool one_in(std::int64_t count) { return below(count) == 0; }
    std::int64_t among(std::initializer_list<std::int64_t> choices) {
        return choices.begin()[below(std::ssize(choices))];
    }
    /// Counted from the end.
    std::int64_t axis(const ream::shape& s) { return -1 - below(s.rank()); }

    naive::integers order(std::int64_t count) {
        naive::integers items(static_cast<std::size_t>(count));
        std::iota(items.begin(), items.end(), 0);
        for (std::int64_t i = 1; i < count; ++i) std::swap(items.data()[i], items.data()[below(i + 1)]);
        return items;
    }

    /// Each part lies between -1 and 1, and is exact in single precision.
    naive::array values(const ream::shape& s) {
        const auto part = [&] { return static_cast<double>(below(1 << 23)) / (1 << 22) - 1; };
        naive::array x(s);
        for (naive::number& element : x.elements) element = {part(), complex_ ? part() : 0};
        return x;
    }

private:
    std::minstd_rand engine_;
    bool complex_;
};

}  // namespace test
