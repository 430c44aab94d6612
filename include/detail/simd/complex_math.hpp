// Transcendental functions of complex lanes, on their principal branches.
// All are out of line, so that they round alike in every formula.
#pragma once

#include "complex.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// a b, but zero if b is zero. So the zero part of a purely real or imaginary argument does not turn infinity into NaN.
template <real_lane R>
REAM_INLINE R times_unless_zero(R a, R b) {
    return select(b == R(0), b, a * b);
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> sqrt(complex<R> z) {
    const R root_scale = scale_of(sqrt(largest_part(z)));
    const complex<R> w = z / root_scale / root_scale;
    const auto unbounded = abs(z.im) == R(infinity<R>);
    const R major = select(unbounded, abs(z.im), sqrt((abs(w) + abs(w.re)) * R(0.5)) * root_scale);
    const R minor = select(major == R(0) || unbounded, major, abs(z.im) / (major + major));
    const auto right = z.re >= R(0);
    return {select(right, major, minor), copy_sign(select(right, minor, major), z.im)};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> exp(complex<R> z) {
    // Past this point e^re alone may overflow although both parts of the result fit.
    const auto huge = z.re > R(sizeof(scalar_of<R>) == 4 ? 88 : 709);
    const R first = exp(select(huge, z.re * R(0.5), z.re));
    const R second = select(huge, first, R(1));
    return {first * cos(z.im) * second, times_unless_zero(second, times_unless_zero(first, sin(z.im)))};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> expm1(complex<R> z) {
    const R half_sine = sin(z.im * R(0.5));
    return {expm1(z.re) * cos(z.im) - R(2) * half_sine * half_sine, times_unless_zero(exp(z.re), sin(z.im))};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> log(complex<R> z) {
    const R major = largest_part(z), minor = smaller(abs(z.re), abs(z.im));
    const R ratio = select(minor == R(0) || !is_finite(major), R(0), minor / major);
    return {log(major) + R(0.5) * log1p(ratio * ratio), atan2(z.im, z.re)};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> log1p(complex<R> z) {
    const complex<R> direct = log(complex<R>(z.re + R(1), z.im));
    const R near_zero = R(0.5) * log1p(z.re * (R(2) + z.re) + z.im * z.im);
    return {select(largest_part(z) < R(0.5), near_zero, direct.re), direct.im};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> pow(complex<R> base, complex<R> exponent) {
    const complex<R> zero(0);
    const complex<R> power = select(base == zero && exponent.re > R(0), zero, exp(exponent * log(base)));
    return select(exponent == zero, complex<R>(1), power);
}

/// cosh x in the real part and sinh x in the imaginary part.
template <real_lane R>
REAM_INLINE complex<R> hyperbolic(R x) {
    const R grown = expm1(abs(x) * R(0.5)), root = grown + R(1);
    const R sinh_half = R(0.5) * (grown + select(is_finite(grown), grown / root, R(1)));
    const R cosh_half = R(0.5) * (root + R(1) / root);
    return {R(1) + R(2) * sinh_half * sinh_half, copy_sign(R(2) * sinh_half * cosh_half, x)};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> sin(complex<R> z) {
    const complex<R> h = hyperbolic(z.im);
    return {times_unless_zero(h.re, sin(z.re)), h.im * cos(z.re)};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> cos(complex<R> z) {
    const complex<R> h = hyperbolic(z.im);
    return {h.re * cos(z.re), -times_unless_zero(h.im, sin(z.re))};
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> tanh(complex<R> z) {
    // (sinh x cosh x + i sin y cos y) / (sinh² x + cos² y), divided through by cosh² x.
    const R t = tanh(z.re), c = cos(z.im), sech = R(1) / hyperbolic(z.re).re;
    return complex<R>(t, sin(z.im) * c * sech * sech) / (t * t + c * c * sech * sech);
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> tanh_slope(complex<R> z) {
    // cosh z = cosh x (cos y + i tanh x sin y).
    const complex<R> rest(cos(z.im), tanh(z.re) * sin(z.im));
    return complex<R>(tanh_slope(z.re)) / (rest * rest);
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> sigmoid(complex<R> z) {
    const auto left = z.re < R(0);
    const complex<R> one(1), small = exp(select(left, z, -z));
    return select(left, small, one) / (one + small);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
