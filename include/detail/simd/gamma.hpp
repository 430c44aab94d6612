// The derivatives of lgamma (digamma, trigamma, polygamma) and of erf on real lanes, which the standard library lacks.
// The recurrence of Γ moves an argument up by `gamma_shift`, to where Stirling's series is exact to rounding.
#pragma once

#include <numbers>

#include "rounding.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
inline constexpr int gamma_shift = sizeof(scalar_of<V>) == 4 ? 5 : 11;

/// The Bernoulli number B₂ₖ, for k from 1 to `bernoulli_count`.
inline constexpr int bernoulli_count = 8;
REAM_INLINE double even_bernoulli(int k) {
    const double numbers[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6, -3617.0 / 510};
    return numbers[k - 1];
}

template <class V>
REAM_INLINE V rounded_to(double x) {
    return V(static_cast<scalar_of<V>>(x));
}

/// ψ(x) for x ≥ 0, computed as ψ(x) - ψ(x₀) for the zero x₀ of ψ. Each term then has the factor x - x₀, so nothing
/// cancels near x₀. Products are rounded and never fused, so that tiles and compiled code agree.
template <real_lane V>
REAM_INLINE V digamma_of_positive(V x) {
    constexpr double zero = 0x1.762d86356be3fp+0, rest_of_zero = 9.549995429965697e-17;
    constexpr double start = zero + gamma_shift<V>, at_start = 1 / start;
    const V from_zero =
        (x - rounded_to<V>(zero)) - rounded_to<V>(zero - static_cast<scalar_of<V>>(zero) + rest_of_zero);

    // ψ(z) = log z - P(1 / z). Horner's rule gives P(1 / start), and along with it the divided difference of P between
    // 1 / start and `at_x`.
    const V at_x = V(1) / (x + V(gamma_shift<V>));
    V difference(0);
    double partial = 0;
    for (int power = 2 * bernoulli_count; power >= 1; --power) {
        partial = partial * at_start + (power == 1 ? 0.5 : power % 2 == 0 ? even_bernoulli(power / 2) / power : 0);
        difference = rounded_product(difference, at_x) + rounded_to<V>(partial);
    }
    const V step = rounded_product(from_zero, rounded_to<V>(at_start));
    V sum = rounded_product(rounded_product(step, at_x), difference);
    for (int k = gamma_shift<V> - 1; k > 0; --k)
        sum = sum + rounded_product(from_zero / (x + V(k)), rounded_to<V>(1 / (zero + k)));
    sum = sum + rounded_product(from_zero, rounded_to<V>(1 / zero)) / x;
    return select(x == V(infinity<V>), x, sum + log1p(step));
}

/// π times the signed distance of x from the nearest whole number, for the reflection formulas.
template <real_lane V>
REAM_INLINE V reflected_angle(V x) {
    return rounded_product(rounded_to<V>(std::numbers::pi), x - nearest_whole(x));
}

template <real_lane V>
[[gnu::noinline]] REAM_PORTABLE V digamma(V x) {
    const auto reflects = x < V(0);
    const V positive = digamma_of_positive(select(reflects, V(1) - x, x));
    if (!may_need(reflects)) return positive;
    // At a pole the sign of the infinity depends on the side, so the result is NaN.
    const V angle = reflected_angle(x);
    const V reflected =
        select(angle == V(0), V(not_a_number<V>), positive - rounded_to<V>(std::numbers::pi) / tan(angle));
    return select(reflects, reflected, positive);
}

/// Hurwitz's ζ(s, x), the sum of (x + k)⁻ˢ over k ≥ 0, for x ≥ 0. `lowered(z)` is z¹⁻ˢ.
template <real_lane V, class Power>
REAM_INLINE V hurwitz_zeta(V s, V x, int shift, Power lowered) {
    const V end = x + V(static_cast<scalar_of<V>>(shift)), inverse = V(1) / end;
    V series(0);
    for (int k = bernoulli_count; k >= 1; --k) {
        const V growth =
            (s + as_lane<V>(2 * k - 1)) * (s + as_lane<V>(2 * k)) * rounded_to<V>(1.0 / ((2 * k + 1) * (2 * k + 2)));
        series = rounded_to<V>(even_bernoulli(k)) + series * growth * inverse * inverse;
    }
    V sum = lowered(end) * (V(1) / (s - V(1)) + V(0.5) * inverse * (V(1) + s * inverse * series));
    for (int k = shift - 1; k > 0; --k) sum = sum + lowered(x + as_lane<V>(k)) / (x + as_lane<V>(k));
    // The term k = 0 is apart, because x + 0 would lose the sign of a zero, which says on which side of the pole x is.
    return sum + lowered(x) / x;
}

template <class V>
struct reciprocal_of {
    REAM_INLINE V operator()(V z) const { return V(1) / z; }
};

template <real_lane V>
[[gnu::noinline]] REAM_PORTABLE V trigamma(V x) {
    const auto reflects = x < V(0);
    const V positive = hurwitz_zeta(V(2), select(reflects, V(1) - x, x), gamma_shift<V>, reciprocal_of<V>{});
    if (!may_need(reflects)) return positive;
    const V cosecant = rounded_to<V>(std::numbers::pi) / sin(reflected_angle(x));
    return select(reflects, cosecant * cosecant - positive, positive);
}

template <class V>
struct power_of {
    V exponent;
    REAM_INLINE V operator()(V z) const { return pow(z, exponent); }
};

/// ψ⁽ⁿ⁾(x) = (-1)ⁿ⁺¹ n! ζ(n + 1, x), for n ≥ 2.
template <real_lane V>
[[gnu::noinline]] REAM_PORTABLE V polygamma(V x, V n) {
    const auto reflects = x < V(0);
    const V s = n + V(1), parity = pow(V(-1), s), whole = whole_below(x);
    const power_of<V> lowered{-n};
    // A higher order needs a larger argument before the asymptotic series is accurate.
    constexpr int shift = 2 * gamma_shift<V>;
    V zeta = hurwitz_zeta(s, select(reflects, V(1) - x, x), shift, lowered);
    if (may_need(reflects)) {
        // The sum of (x + k)⁻ˢ over all whole k, less its terms with k < 0.
        const V above = hurwitz_zeta(s, x - whole, shift, lowered);
        const V below = hurwitz_zeta(s, (whole + V(1)) - x, shift, lowered);
        const V reflected = (above + parity * below) - parity * zeta;
        zeta = select(reflects, select(x == whole && parity < V(0), V(not_a_number<V>), reflected), zeta);
    }
    return parity * nearest_whole(exp(lgamma(s))) * zeta;
}

/// (2 / √π) exp(-x²). The rounding of x² would cost x² ulp in the result, so its error is computed and corrected for.
template <real_lane V>
REAM_INLINE V erf_slope(V x) {
    const V size = smaller(abs(x), V(30));
    const V head = nearest_whole(size * V(64)) * V(0.015625), exact = head * head;
    const V rest = (size - head) * (size + head), square = exact + rest;
    return exp(-square) * (rounded_to<V>(2 * std::numbers::inv_sqrtpi) * (V(1) - (rest - (square - exact))));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
