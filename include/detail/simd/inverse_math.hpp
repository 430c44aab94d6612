// Inverse trigonometric functions of complex lanes, after Kahan ("Branch cuts for complex elementary functions", 1987),
// and the square roots in their derivatives. On a branch cut, the sign of the part that is zero chooses the side.
#pragma once

#include <numbers>

#include "complex_math.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// √(1 - z) and √(1 + z), whose imaginary parts keep the sign of a zero.
template <class R>
struct roots_about_one {
    complex<R> below, above;

    REAM_INLINE explicit roots_about_one(complex<R> z)
        : below(sqrt(complex<R>(R(1) - z.re, -z.im))), above(sqrt(complex<R>(R(1) + z.re, z.im))) {}
};

/// Whether z is so large that adding 1 is lost to rounding. The general formulas can overflow there, and simpler ones
/// are exact to rounding.
template <class R>
REAM_INLINE mask_of<R> dwarfs_one(complex<R> z) {
    return abs(z.re) > R(1 / epsilon<R>) || abs(z.im) > R(1 / epsilon<R>);
}

/// Im asin z, which is -Im acos z.
template <class R>
REAM_INLINE R imag_of_asin(complex<R> z, const roots_about_one<R>& roots) {
    const R log_of_twice = log(abs(z * R(0.5))) + R(static_cast<scalar_of<R>>(2 * std::numbers::ln2));
    const R general = asinh(roots.below.re * roots.above.im - roots.below.im * roots.above.re);
    return copy_sign(select(dwarfs_one(z), log_of_twice, general), z.im);
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> asin(complex<R> z) {
    const roots_about_one<R> roots(z);
    const R cosine = select(dwarfs_one(z), abs(z.im), (roots.below * roots.above).re);
    return {select(z.re == R(0), z.re, atan2(z.re, cosine)), imag_of_asin(z, roots)};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> acos(complex<R> z) {
    const roots_about_one<R> roots(z);
    const auto is_far = dwarfs_one(z);
    const R angle = atan2(select(is_far, abs(z.im), roots.below.re), select(is_far, z.re, roots.above.re));
    return {select(is_far, angle, angle + angle), -imag_of_asin(z, roots)};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> acosh(complex<R> z) {
    const complex<R> turned = acos(z);
    return {abs(turned.im), copy_sign(turned.re, z.im)};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> atanh(complex<R> z) {
    // The real part is ½ log(|1 + z| / |1 - z|), and odd.
    const R x = abs(z.re), to_one = hypot(R(1) - x, z.im);
    const R near_one = R(0.5) * (log(hypot(R(1) + x, z.im)) - log(to_one));
    const R elsewhere = select(is_infinite(to_one), R(0), R(0.25) * log1p(R(4) * (x / to_one / to_one)));
    const auto is_far = dwarfs_one(z) && (z == z || is_infinite(z.im));  // NOLINT(misc-redundant-expression): NaN
    const R angle = select(is_far, R(static_cast<scalar_of<R>>(std::numbers::pi)),
                           atan2(z.im + z.im, (R(1) - x) * (R(1) + x) - z.im * z.im));
    return {copy_sign(select(to_one < R(0.5), near_one, elsewhere), z.re), copy_sign(R(0.5) * angle, z.im)};
}

/// √(1 - x²), without the cancellation near ±1.
template <real_lane V>
REAM_INLINE V root_of_one_less_square(V x) {
    return sqrt((V(1) - x) * (V(1) + x));
}
template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> root_of_one_less_square(complex<R> z) {
    const roots_about_one<R> roots(z);
    return roots.below * roots.above;
}

/// √(x - 1) √(x + 1).
template <real_lane V>
REAM_INLINE V root_of_square_less_one(V x) {
    return sqrt(x - V(1)) * sqrt(x + V(1));
}
template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> root_of_square_less_one(complex<R> z) {
    return sqrt(complex<R>(z.re - R(1), z.im)) * sqrt(complex<R>(z.re + R(1), z.im));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
