// The complex lane type, whose parts are any real lane type. std::complex cannot hold packs, and nvcc miscompiles its
// arithmetic in device code.
#pragma once

#include <complex>
#include <utility>

#include "../base/element.hpp"
#include "real.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class R>
struct complex {
    R re, im;

    complex() = default;
    REAM_INLINE complex(R real_part, R imag_part) : re(real_part), im(imag_part) {}
    REAM_INLINE explicit complex(R real_part) : re(real_part), im(0) {}
    template <plain U>
    REAM_INLINE explicit complex(U x) : re(static_cast<scalar_of<R>>(x)), im(0) {}

    friend REAM_INLINE complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
    friend REAM_INLINE complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
    friend REAM_INLINE complex operator-(complex a) { return {-a.re, -a.im}; }
    friend REAM_INLINE complex operator*(complex a, R b) { return {a.re * b, a.im * b}; }
    friend REAM_INLINE complex operator*(R a, complex b) { return b * a; }
    friend REAM_INLINE complex operator/(complex a, R b) { return {a.re / b, a.im / b}; }
    friend REAM_INLINE complex operator*(complex a, complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    friend REAM_INLINE complex multiply_add(complex a, complex b, complex c) {
        return {multiply_add(a.re, b.re, multiply_add(-a.im, b.im, c.re)),
                multiply_add(a.re, b.im, multiply_add(a.im, b.re, c.im))};
    }
    REAM_INLINE complex& operator+=(complex b) { return *this = *this + b; }
    REAM_INLINE complex& operator-=(complex b) { return *this = *this - b; }
    REAM_INLINE complex& operator*=(complex b) { return *this = *this * b; }

    friend REAM_INLINE mask_of<R> operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }
    friend REAM_INLINE mask_of<R> operator!=(complex a, complex b) { return a.re != b.re || a.im != b.im; }
    friend REAM_INLINE complex select(mask_of<R> m, complex a, complex b) {
        return {select(m, a.re, b.re), select(m, a.im, b.im)};
    }
};

// In memory, real and imaginary parts alternate, as in an array of std::complex. `load` and `store` shuffle them.
template <class R>
struct lane_traits<complex<R>> {
    using scalar = scalar_of<R>;
    using element = std::complex<scalar>;
    using real = R;
    static constexpr int width = width_of<R>;
    static constexpr bool is_complex = true;
    template <class U>
    using with = typename lane_traits<R>::template with<U>;

    REAM_INLINE static complex<R> load(const void* from) {
        const R low = lanes::load<R>(from), high = lanes::load<R>(static_cast<const char*>(from) + sizeof(R));
        if constexpr (width <= 1) {
            return {low, high};
        } else {
            return split(low, high, std::make_integer_sequence<int, width>{});
        }
    }

    REAM_INLINE static void store(void* to, complex<R> x) {
        if constexpr (width > 1) x = interleave(x.re, x.im, std::make_integer_sequence<int, width>{});
        lanes::store(to, x.re);
        lanes::store(static_cast<char*>(to) + sizeof(R), x.im);
    }

private:
    template <int... I>
    REAM_INLINE static complex<R> split(R low, R high, std::integer_sequence<int, I...> /*lanes*/) {
        return {R::template shuffled<(2 * I)...>(low, high), R::template shuffled<(2 * I + 1)...>(low, high)};
    }
    template <int... I>
    REAM_INLINE static complex<R> interleave(R re, R im, std::integer_sequence<int, I...> /*lanes*/) {
        return {R::template shuffled<(I / 2 + I % 2 * width)...>(re, im),
                R::template shuffled<((I + width) / 2 + I % 2 * width)...>(re, im)};
    }
};

template <class T, int N>
struct lane_for {
    using type = std::conditional_t<N == 1, T, pack<T, N>>;
};
template <class T, int N>
struct lane_for<std::complex<T>, N> {
    using type = complex<typename lane_for<T, N>::type>;
};
/// N lanes of the element type T.
template <class T, int N>
using lane = typename lane_for<T, N>::type;

/// The complex lane type that goes with V, whether V is real or complex.
template <class V>
using complex_of = complex<real_of<V>>;

template <class R>
REAM_INLINE complex<R> conj(complex<R> z) {
    return {z.re, -z.im};
}
template <class R>
REAM_INLINE R real(complex<R> z) {
    return z.re;
}
template <class R>
REAM_INLINE R imag(complex<R> z) {
    return z.im;
}
template <class R>
REAM_INLINE R abs(complex<R> z) {
    return hypot(z.re, z.im);
}
template <class R>
REAM_INLINE R abs2(complex<R> z) {
    return z.re * z.re + z.im * z.im;
}
template <class R>
REAM_INLINE R abs1(complex<R> z) {
    return abs(z.re) + abs(z.im);
}
template <class R>
REAM_INLINE R largest_part(complex<R> z) {
    return select(z.im != z.im, z.im, larger(abs(z.re), abs(z.im)));
}
template <class R>
REAM_INLINE mask_of<R> is_finite(complex<R> z) {
    return is_finite(z.re) && is_finite(z.im);
}
template <class R>
REAM_INLINE mask_of<R> is_infinite(complex<R> z) {
    return is_infinite(z.re) || is_infinite(z.im);
}

template <class R>
REAM_INLINE complex<R> rounded_product(complex<R> a, complex<R> b) {
    return {rounded_product(a.re, b.re) - rounded_product(a.im, b.im),
            rounded_product(a.re, b.im) + rounded_product(a.im, b.re)};
}

/// Smith's division, which avoids the overflow of squares. It is out of line, so that it rounds alike in every formula.
template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> operator/(complex<R> a, complex<R> b) {
    // Halving keeps the sums below from overflowing when a part is near the largest finite number.
    const R half_a = select(largest_part(a) > R(largest<R> / 2), R(0.5), R(1));
    const R half_b = select(largest_part(b) > R(largest<R> / 2), R(0.5), R(1));
    a = a * half_a;
    b = b * half_b;
    const auto wide = abs(b.re) >= abs(b.im);
    const R major = select(wide, b.re, b.im), minor = select(wide, b.im, b.re);
    const R first = select(wide, a.re, a.im), second = select(wide, a.im, a.re);
    const R ratio = select(minor == R(0), R(0), minor / major);
    const R denominator = major + minor * ratio;
    const R im = (second - first * ratio) / denominator;
    return complex<R>((first + second * ratio) / denominator, select(wide, im, -im)) * (half_b / half_a);
}

template <class R>
[[gnu::noinline]] REAM_PORTABLE complex<R> sign(complex<R> z) {
    const complex<R> scaled = z / scale_of(largest_part(z));
    return select(z == complex<R>(0), z, scaled / sqrt(abs2(scaled)));
}

/// Converts between any two element types. Converting a complex number to a real type keeps the real part.
template <class U, class V>
REAM_INLINE lane<U, width_of<V>> lane_cast(V x) {
    if constexpr (is_complex<U>) {
        return {convert<real_t<U>>(real(x)), convert<real_t<U>>(imag(x))};
    } else if constexpr (std::is_same_v<U, bool> && is_complex_lane<V>) {
        return x != V(0);
    } else {
        return convert<U>(real(x));
    }
}

/// One element from memory, in every lane.
template <class V>
REAM_INLINE V splat(const void* from) {
    const auto* parts = static_cast<const scalar_of<V>*>(from);
    if constexpr (is_complex_lane<V>) {
        return {real_of<V>(parts[0]), real_of<V>(parts[1])};
    } else {
        return V(parts[0]);
    }
}

/// a / b, where the last bit does not matter: compiled code may multiply by a reciprocal that it has anyway.
template <class V>
REAM_INLINE V loose_quotient(V a, V b) {
    return a / b;
}

/// x, but zero in the chosen lanes. In those lanes x must already be zero or NaN, so the usual program can leave x as
/// it is and doubt the item if x is not finite.
template <class Mask, class V>
REAM_INLINE V cleared(Mask chosen, V x) {
    return select(chosen, V(0), x);
}

/// NaN in every part.
template <class V>
REAM_INLINE V poison() {
    if constexpr (is_complex_lane<V>) {
        return {real_of<V>(not_a_number<V>), real_of<V>(not_a_number<V>)};
    } else {
        return V(not_a_number<V>);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
