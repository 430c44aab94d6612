// The elementwise functions that formulas are made of, on any lane type. Each rounds its own result, so fusing them
// never changes a value.
#pragma once

#include <numbers>

#include "../simd/lanes.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The base of a function that costs more than a test and a branch. A loop does not compute such a function again while
/// its operands stay the same.
struct costly {};

// A struct per function: its name in messages, and its value for any lane type.
#define REAM_FUNCTION(type, label, base, parameters, ...) \
    struct type base {                                    \
        static constexpr const char* name = label;        \
        static constexpr bool traces = true;              \
        template <class V>                                \
        REAM_INLINE static auto apply parameters {        \
            return __VA_ARGS__;                           \
        }                                                 \
    };
#define REAM_CHEAP(type, label, parameters, ...) REAM_FUNCTION(type, label, , parameters, __VA_ARGS__)
#define REAM_COSTLY(type, label, parameters, ...) REAM_FUNCTION(type, label, : costly, parameters, __VA_ARGS__)

REAM_CHEAP(add_fn, "add", (V a, V b), V(a + b))
REAM_CHEAP(subtract_fn, "subtract", (V a, V b), V(a - b))
REAM_CHEAP(multiply_fn, "multiply", (V a, V b), rounded_product(a, b))
REAM_CHEAP(divide_fn, "divide", (V a, V b), a / b)
REAM_CHEAP(negate_fn, "negate", (V a), V(-a))
REAM_CHEAP(square_fn, "square", (V a), rounded_product(a, a))
REAM_CHEAP(minimum_fn, "minimum", (V a, V b), select(b != b, b, select(b < a, b, a)))
REAM_CHEAP(maximum_fn, "maximum", (V a, V b), select(b != b, b, select(a < b, b, a)))
REAM_CHEAP(abs_fn, "abs", (V a), abs(a))
REAM_CHEAP(sign_fn, "sign", (V a), sign(a))
REAM_CHEAP(real_fn, "real", (V a), real(a))
REAM_CHEAP(imag_fn, "imag", (V a), imag(a))
REAM_CHEAP(conj_fn, "conj", (V a), conj(a))
REAM_CHEAP(make_complex_fn, "complex", (V a, V b), complex<V>(a, b))
REAM_CHEAP(where_fn, "where", (mask_of<V> m, V a, V b), select(m, a, b))
REAM_CHEAP(times_i_fn, "times_i", (V a), V(-a.im, a.re))
REAM_CHEAP(round_fn, "round", (V a), nearest_whole(a))
REAM_CHEAP(floor_fn, "floor", (V a), whole_below(a))
REAM_CHEAP(ceil_fn, "ceil", (V a), V(-whole_below(-a)))
REAM_CHEAP(trunc_fn, "trunc", (V a), copy_sign(whole_below(abs(a)), a))
// `size` must not be negative, so that this function has no kink of its own.
REAM_CHEAP(copysign_fn, "copysign", (V size, V b), copy_sign(size, b))

REAM_CHEAP(equal_fn, "equal", (V a, V b), a == b)
REAM_CHEAP(not_equal_fn, "not_equal", (V a, V b), a != b)
REAM_CHEAP(less_fn, "less", (V a, V b), a < b)
REAM_CHEAP(less_equal_fn, "less_equal", (V a, V b), a <= b)
REAM_CHEAP(greater_fn, "greater", (V a, V b), a > b)
REAM_CHEAP(greater_equal_fn, "greater_equal", (V a, V b), a >= b)
REAM_CHEAP(and_fn, "and", (V a, V b), a&& b)
REAM_CHEAP(or_fn, "or", (V a, V b), a || b)
REAM_CHEAP(not_fn, "not", (V a), !a)
REAM_CHEAP(is_finite_fn, "isfinite", (V a), is_finite(a))
REAM_CHEAP(is_nan_fn, "isnan", (V a), a != a)
REAM_CHEAP(is_inf_fn, "isinf", (V a), is_infinite(a))

REAM_COSTLY(sqrt_fn, "sqrt", (V a), sqrt(a))
REAM_COSTLY(exp_fn, "exp", (V a), exp(a))
REAM_COSTLY(expm1_fn, "expm1", (V a), expm1(a))
REAM_COSTLY(log_fn, "log", (V a), log(a))
REAM_COSTLY(log1p_fn, "log1p", (V a), log1p(a))
REAM_COSTLY(sin_fn, "sin", (V a), sin(a))
REAM_COSTLY(cos_fn, "cos", (V a), cos(a))
REAM_COSTLY(tanh_fn, "tanh", (V a), hyperbolic_tangent(a))
REAM_COSTLY(sigmoid_fn, "sigmoid", (V a), sigmoid(a))
REAM_COSTLY(softplus_fn, "softplus", (V a), larger(a, V(0)) + log1p(exp(-abs(a))))
REAM_COSTLY(pow_fn, "pow", (V a, V b), pow(a, b))
REAM_COSTLY(atan2_fn, "atan2", (V a, V b), atan2(a, b))
REAM_COSTLY(hypot_fn, "hypot", (V a, V b), hypot(a, b))
REAM_COSTLY(remainder_fn, "remainder", (V a, V b), floored_remainder(a, b))
REAM_COSTLY(logaddexp_fn, "logaddexp", (V a, V b), log_add_exp(a, b))
REAM_COSTLY(log2_fn, "log2", (V a), log2(a))
REAM_COSTLY(log10_fn, "log10", (V a), log10(a))
REAM_COSTLY(cbrt_fn, "cbrt", (V a), cbrt(a))
REAM_COSTLY(tan_fn, "tan", (V a), tan(a))
REAM_COSTLY(asin_fn, "asin", (V a), asin(a))
REAM_COSTLY(acos_fn, "acos", (V a), acos(a))
REAM_COSTLY(atan_fn, "atan", (V a), atan(a))
REAM_COSTLY(sinh_fn, "sinh", (V a), sinh(a))
REAM_COSTLY(cosh_fn, "cosh", (V a), cosh(a))
REAM_COSTLY(asinh_fn, "asinh", (V a), asinh(a))
REAM_COSTLY(acosh_fn, "acosh", (V a), acosh(a))
REAM_COSTLY(atanh_fn, "atanh", (V a), atanh(a))
REAM_COSTLY(erf_fn, "erf", (V a), erf(a))
REAM_COSTLY(erfc_fn, "erfc", (V a), erfc(a))
REAM_COSTLY(lgamma_fn, "lgamma", (V a), lgamma(a))
REAM_COSTLY(digamma_fn, "digamma", (V a), digamma(a))

// The derivatives of tanh and sigmoid. They cannot be computed from the functions' values, which round to 1 in the
// tails.
REAM_COSTLY(tanh_slope_fn, "tanh_slope", (V a), tanh_slope(a))
REAM_COSTLY(sigmoid_slope_fn, "sigmoid_slope", (V a), real_of<V>(0.25) * tanh_slope(real_of<V>(0.5) * a))

// da / dy for y = asin a and its kin, up to sign. Each is computed from a, but differentiated as a function of y, so
// that it has no pole of its own.
REAM_COSTLY(cos_of_asin_fn, "cos_of_asin", (V a, V /*y*/), root_of_one_less_square(a))
REAM_COSTLY(sin_of_acos_fn, "sin_of_acos", (V a, V /*y*/), root_of_one_less_square(a))
REAM_COSTLY(cosh_of_asinh_fn, "cosh_of_asinh", (V a, V /*y*/), hypot(a, V(1)))
REAM_COSTLY(sinh_of_acosh_fn, "sinh_of_acosh", (V a, V /*y*/), root_of_square_less_one(a))
// More derivatives that keep their relative accuracy in the tails.
REAM_COSTLY(atan_slope_fn, "atan_slope", (V a), V(1) / (V(1) + a * a))
REAM_COSTLY(atanh_slope_fn, "atanh_slope", (V a), V(1) / (V(1) - a) / (V(1) + a))
REAM_COSTLY(erf_slope_fn, "erf_slope", (V a), erf_slope(a))
REAM_COSTLY(trigamma_fn, "trigamma", (V a), trigamma(a))
REAM_COSTLY(polygamma_fn, "polygamma", (V a, V order), polygamma(a, order))
REAM_CHEAP(over_ln2_fn, "over_ln2", (V a), a* real_of<V>(static_cast<scalar_of<V>>(std::numbers::log2e)))
REAM_CHEAP(over_ln10_fn, "over_ln10", (V a), a* real_of<V>(static_cast<scalar_of<V>>(std::numbers::log10e)))

// A power of two near |a|, for scaling without rounding.
REAM_CHEAP(scale_fn, "scale", (V a), scale_of(largest_part(a)))
// g d and g / d for a cotangent g. They are exactly zero where g is zero, even if d is infinite or NaN.
REAM_CHEAP(scaled_fn, "scaled", (V g, V d), cleared(g == V(0), rounded_product(g, d)))
REAM_CHEAP(divided_fn, "divided", (V g, V d), cleared(g == V(0), V(g / d)))
// The product of two cotangents, from different orders of differentiation. It is exactly zero where either is zero.
REAM_CHEAP(crossed_fn, "crossed", (V g, V h), cleared(g == V(0) || h == V(0), rounded_product(g, h)))
// aᵇ log a, given aᵇ, and aᵇ logᵏ a. Each is one function, and not a product, so that its derivatives keep their limits
// at a = 0.
REAM_COSTLY(exponent_slope_fn, "exponent_slope", (V a, V /*b*/, V power), scaled_fn::apply(power, log(a)))
REAM_COSTLY(power_log_fn, "power_log", (V a, V b, V k), scaled_fn::apply(pow(a, b), pow(log(a), k)))
// The first of two statuses that is not 0.
REAM_CHEAP(first_failure_fn, "first_failure", (V a, V b), select(a != V(0), a, b))

#undef REAM_COSTLY
#undef REAM_CHEAP
#undef REAM_FUNCTION

template <class U>
struct cast_fn {
    static constexpr const char* name = "cast";
    static constexpr bool traces = true;
    template <class V>
    REAM_INLINE static auto apply(V a) {
        if constexpr (std::is_integral_v<U> && !std::is_same_v<U, bool> && plain_real<scalar_of<V>>) {
            return saturated<U>(a);
        } else {
            return lane_cast<U>(a);
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
