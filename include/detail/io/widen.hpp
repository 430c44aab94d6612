// Decodes the numbers of a .npy file to int64, uint64 or double, which hold every stored type of their kind exactly.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// IEEE binary16: a sign, 5 bits of exponent with bias 15, and 10 of fraction.
[[nodiscard]] inline double half_to_double(std::uint64_t bits) {
    const std::uint64_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
    const std::uint64_t rebiased = exponent == 0x1f ? 0x7ff : exponent + (1023 - 15);
    const double magnitude = exponent == 0 ? static_cast<double>(fraction) * 0x1p-24
                                           : std::bit_cast<double>(rebiased << 52 | fraction << 42);
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class Wide, class Bits>
void widen_from(const char* bytes, bool swapped, std::size_t count, Wide* out) {
    for (std::size_t i = 0; i < count; ++i) {
        Bits bits;
        std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
        if (swapped) bits = static_cast<Bits>(__builtin_bswap64(bits) >> (64 - 8 * sizeof bits));
        if constexpr (std::unsigned_integral<Wide>) {
            out[i] = bits;
        } else if constexpr (std::signed_integral<Wide>) {
            out[i] = +static_cast<std::make_signed_t<Bits>>(bits);
        } else if constexpr (sizeof bits <= 2) {
            out[i] = half_to_double(bits);
        } else {
            out[i] = std::bit_cast<std::conditional_t<sizeof bits == 4, float, double>>(bits);
        }
    }
}

/// Decodes `count` numbers of `Wide`'s kind, each `size` bytes long.
template <class Wide>
void widen(const char* bytes, std::size_t size, bool swapped, std::size_t count, Wide* out) {
    switch (size) {
        case 1: return widen_from<Wide, std::uint8_t>(bytes, swapped, count, out);
        case 2: return widen_from<Wide, std::uint16_t>(bytes, swapped, count, out);
        case 4: return widen_from<Wide, std::uint32_t>(bytes, swapped, count, out);
        default: return widen_from<Wide, std::uint64_t>(bytes, swapped, count, out);
    }
}

}  // namespace ream::inline REAM_TARGET::detail
