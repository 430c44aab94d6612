// Takes the binary exponent out of a number, and puts it back. Exponents are doubles, so that their sums are exact.
#pragma once

#include <cstdint>
#include <limits>

#include "complex.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
using exponent_lanes = lane<double, width_of<V>>;

template <class V>
inline constexpr int fraction_bits = std::numeric_limits<scalar_of<V>>::digits - 1;
template <class V>
inline constexpr int exponent_bias = std::numeric_limits<scalar_of<V>>::max_exponent - 1;

template <class To, class From>
REAM_INLINE To reinterpreted(From x) {
    static_assert(sizeof(To) == sizeof(From) && !is_traced<From>);
    To result;
    __builtin_memcpy(static_cast<void*>(&result), &x, sizeof x);
    return result;
}

/// ⌊log₂ m⌋, where m is the larger of |Re x| and |Im x|; or 0 if m is zero or not finite.
template <class V>
REAM_INLINE exponent_lanes<V> exponent_of(V x) {
    using R = real_of<V>;
    using bits = signed_integer<sizeof(scalar_of<V>)>;
    const R size = largest_part(x);
    const auto subnormal = size < R(smallest_normal<V>);
    const R power = binade(select(subnormal, size * R(1 / epsilon<V>), size));
    // Read as an integer, a power of two is its biased exponent times 1 / ε.
    const R biased = convert<scalar_of<V>>(reinterpreted<lane<bits, width_of<V>>>(power)) * R(epsilon<V>);
    const R exponent = biased - select(subnormal, R(exponent_bias<V> + fraction_bits<V>), R(exponent_bias<V>));
    return convert<double>(select(size > R(0) && is_finite(size), exponent, R(0)));
}

/// x 2ᵉ for any whole e.
template <class V>
REAM_INLINE V times_power_of_two(V x, exponent_lanes<V> e) {
    using R = real_of<V>;
    using E = exponent_lanes<V>;
    using bits = signed_integer<sizeof(scalar_of<V>)>;
    // 2ᵉ is split into three normal factors, which can span the whole range. The most extreme one is applied last, so
    // that a subnormal result is rounded only once.
    R factor[3];
    for (R& f : factor) {
        const E part = smaller(larger(e, E(1 - exponent_bias<V>)), E(exponent_bias<V>));
        f = reinterpreted<R>(convert<bits>((part + E(exponent_bias<V>)) * E(1 / epsilon<V>)));
        e = e - part;
    }
    return x * factor[2] * factor[1] * factor[0];
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
