// Functions that are written once for every real lane type. complex.hpp overloads them for complex lanes.
#pragma once

#include <cstdint>

#include "pack_math.hpp"
#include "scalar.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
concept real_lane = !is_complex_lane<V> && plain<scalar_of<V>>;

template <real_lane V>
REAM_INLINE V conj(V x) {
    return x;
}
template <real_lane V>
REAM_INLINE V real(V x) {
    return x;
}
template <real_lane V>
REAM_INLINE V imag(V /*x*/) {
    return V(0);
}
/// |x|², which may overflow.
template <real_lane V>
REAM_INLINE V abs2(V x) {
    return x * x;
}
/// |Re x| + |Im x|, the size by which LAPACK picks pivots.
template <real_lane V>
REAM_INLINE V abs1(V x) {
    return abs(x);
}
/// max(|Re x|, |Im x|), which never overflows.
template <real_lane V>
REAM_INLINE V largest_part(V x) {
    return abs(x);
}

template <real_lane V>
REAM_INLINE mask_of<V> is_finite(V x) {
    if constexpr (plain_real<scalar_of<V>>) {
        return abs(x) < V(infinity<V>);
    } else {
        return mask_of<V>(true);
    }
}

/// The larger of a and b; a if either is NaN.
template <real_lane V>
REAM_INLINE V larger(V a, V b) {
    return select(a < b, b, a);
}
/// The smaller of a and b; a if either is NaN.
template <real_lane V>
REAM_INLINE V smaller(V a, V b) {
    return select(b < a, b, a);
}

/// A power of two near |x| whose reciprocal is normal too, so that scaling by either is exact.
template <real_lane V>
REAM_INLINE V scale_of(V x) {
    return smaller(larger(binade(x), V(smallest_normal<V>)), V(1 / smallest_normal<V>));
}

/// x / |x|, and 0 at 0.
template <real_lane V>
REAM_INLINE V sign(V x) {
    if constexpr (std::is_unsigned_v<scalar_of<V>>) {
        return select(x > V(0), V(1), x);
    } else {
        return select(x > V(0), V(1), select(x < V(0), V(-1), x));
    }
}

template <real_lane V>
REAM_INLINE V sigmoid(V x) {
    const V small = exp(-abs(x));
    return select(x < V(0), small, V(1)) / (V(1) + small);
}

/// tanh x. In double, libmvec's tanh takes 1.6 times as long as this formula, and is no more accurate.
template <class V>
REAM_INLINE V hyperbolic_tangent(V x) {
    if constexpr (real_lane<V> && sizeof(scalar_of<V>) == 8) {
        // From 20 on, tanh rounds to 1.
        const V size = smaller(abs(x), V(20)), grown = expm1(size + size);
        return copy_sign(grown / (grown + V(2)), x);
    } else {
        return tanh(x);
    }
}

/// 1 / cosh² x.
template <real_lane V>
REAM_INLINE V tanh_slope(V x) {
    const V small = exp(V(-2) * abs(x)), sum = V(1) + small;
    return V(4) * small / (sum * sum);
}

/// log(eᵃ + eᵇ).
template <real_lane V>
REAM_INLINE V log_add_exp(V a, V b) {
    // The difference of two equal infinities would be NaN.
    const V gap = select(a == b, V(0), abs(a - b));
    return larger(a, b) + log1p(exp(-gap));
}

template <real_lane V>
REAM_INLINE mask_of<V> is_infinite(V x) {
    return !is_finite(x) && x == x;  // NOLINT(misc-redundant-expression): false for NaN
}

/// x truncated to the integer type U. Out of range, where a bare conversion is undefined, it gives the nearest end of
/// U's range. NaN gives the end that is farthest from zero, which is no valid index.
template <class U, real_lane V>
REAM_INLINE auto saturated(V x) {
    // Floats are widened first, so that the masks are as wide as the result's lanes and need no conversion.
    if constexpr (sizeof(U) == 8 && 1 < width_of<V> && sizeof(V) == 4 * width_of<V>)
        return saturated<U>(convert<double>(x));
    using integers = typename lane_traits<V>::template with<U>;
    constexpr U lowest = std::is_signed_v<U> ? static_cast<U>(-largest<U> - 1) : U{0};
    constexpr U half_of_end = largest<U> / 2 + 1;
    const V low(static_cast<scalar_of<V>>(lowest)), end(2 * static_cast<scalar_of<V>>(half_of_end));
    const auto too_high = std::is_signed_v<U> ? x >= end : !(x < end);
    return select(too_high, integers(largest<U>), convert<U>(select(x > low && x < end, x, low)));
}

/// An index or a count in every lane. Kernels keep these in real lanes, which even in float are exact up to 2²⁴.
template <class V>
REAM_INLINE real_of<V> as_lane(std::int64_t i) {
    return real_of<V>(static_cast<scalar_of<V>>(i));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
