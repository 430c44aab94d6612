// A long product, such as a determinant, with its exponent kept apart, so that only the final result can overflow or
// underflow.
#pragma once

#include "iterate.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// mantissa × radix^exponent. The mantissa stays within a factor of the radix from 1, unless it is 0 or not finite.
template <class V>
struct wide_number {
    using R = real_of<V>;
    static constexpr bool single = sizeof(scalar_of<V>) == 4;
    static constexpr auto radix = static_cast<scalar_of<V>>(single ? 0x1p32 : 0x1p256);
    static constexpr auto log_radix = static_cast<scalar_of<V>>((single ? 32 : 256) * 0.6931471805599453094);

    V mantissa;
    R exponent;

    REAM_INLINE explicit wide_number(V x) : mantissa(x), exponent(0) { normalise(); }

    REAM_INLINE void multiply(V x) {
        const wide_number factor(x);
        mantissa = mantissa * factor.mantissa;
        exponent = exponent + factor.exponent;
        normalise();
    }

    REAM_INLINE void divide(V x) {
        const wide_number divisor(x);
        mantissa = mantissa / divisor.mantissa;
        exponent = exponent - divisor.exponent;
        normalise();
    }

    [[nodiscard]] REAM_INLINE V rounded() const {
        V x = mantissa;
        R rest = exponent;
        const auto step = [&]() __attribute__((always_inline)) {
            x = x * select(rest > R(0), R(radix), select(rest < R(0), R(1 / radix), R(1)));
            rest = rest - sign(rest);
            return rest != R(0);
        };
        // Eight steps make any mantissa overflow or underflow, so more would change nothing.
        if (any(rest != R(0))) iterate(8, step, as_matrix(x), as_matrix(rest));
        return x;
    }

    [[nodiscard]] REAM_INLINE R log_modulus() const { return multiply_add(exponent, R(log_radix), log(abs(mantissa))); }

private:
    REAM_INLINE void normalise() {
        const R size = largest_part(mantissa);
        if (any(size > R(radix) || size < R(1 / radix))) *this = shifted(*this);
    }

    [[gnu::noinline]] REAM_PORTABLE static wide_number shifted(wide_number x) {
        const auto step = [&]() __attribute__((always_inline)) {
            const R size = largest_part(x.mantissa);
            const mask_of<V> large = size > R(radix) && is_finite(size), small = size < R(1 / radix) && size > R(0);
            x.mantissa = x.mantissa * select(large, R(1 / radix), select(small, R(radix), R(1)));
            x.exponent = x.exponent + select(large, R(1), select(small, R(-1), R(0)));
            return large || small;
        };
        // Four steps bring the least subnormal number into range.
        iterate(4, step, as_matrix(x.mantissa), as_matrix(x.exponent));
        return x;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
