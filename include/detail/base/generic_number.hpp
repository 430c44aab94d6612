// Generic numbers: fixed pseudo-random numbers, the same in every run, for places where nothing may cancel by accident.
#pragma once

#include <cstdint>

#include "config.hpp"
#include "target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Entry i of a fixed sequence in ±[0.5, 1.5), by the mixing function of SplitMix64.
[[nodiscard]] REAM_PORTABLE constexpr double generic_number(std::uint64_t i) noexcept {
    std::uint64_t bits = (i + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    const double size = 0.5 + static_cast<double>(bits >> 11) * 0x1p-53;
    return (bits >> 10 & 1) != 0 ? size : -size;
}

/// The same sequence, shrunk to ±[0.5, 1].
[[nodiscard]] REAM_PORTABLE constexpr double generic_fraction(std::uint64_t i) noexcept {
    const double number = generic_number(i);
    return number / 2 + (number < 0 ? -0.25 : 0.25);
}

}  // namespace ream::inline REAM_TARGET::detail
