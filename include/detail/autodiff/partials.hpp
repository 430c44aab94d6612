// The table of adjoints of the elementwise functions. Each is written once, as a type. A fused kernel evaluates that
// type on lanes, and ops/elementwise/adjoint.hpp builds it as nodes of one operation each. The entries use only
// functions that are in the table too, so derivatives of every order exist.
#pragma once

#include "../lanes/formula.hpp"

namespace ream::inline REAM_TARGET::detail::calculus {

template <int Position>
struct argument {};
/// g is the cotangent of the function's result y, and a, b and c are the function's arguments.
using g = argument<0>;
using y = argument<1>;
using a = argument<2>;
using b = argument<3>;
using c = argument<4>;

/// Function(Xs…).
template <class Function, class... Xs>
struct of {};
/// The number Halves / 2, in the element type of Like.
template <int Halves, class Like>
struct constant {};
/// X converted to the element type of Like. Conversion to a real type keeps the real part.
template <class X, class Like>
struct as {};
/// No cotangent flows to this argument.
struct none {};

/// The cotangents of a function's first, second and third argument.
template <class First, class Second = none, class Third = none>
struct are {
    using first = First;
    using second = Second;
    using third = Third;
};

using zero = constant<0, g>;
using half = constant<1, g>;
using one = constant<2, g>;

// clang-format off
template <class X> using neg = of<lanes::negate_fn, X>;
template <class X> using conj = of<lanes::conj_fn, X>;
template <class X> using re = of<lanes::real_fn, X>;
template <class X> using im = of<lanes::imag_fn, X>;
template <class X, class Y> using add = of<lanes::add_fn, X, Y>;
template <class X, class Y> using sub = of<lanes::subtract_fn, X, Y>;
template <class X, class Y> using mul = of<lanes::multiply_fn, X, Y>;
template <class X, class Y> using scaled = of<lanes::scaled_fn, X, Y>;
template <class X, class Y> using divided = of<lanes::divided_fn, X, Y>;
template <class X, class Y> using crossed = of<lanes::crossed_fn, X, Y>;
template <class X, class Y> using complex = of<lanes::make_complex_fn, X, Y>;
template <class M, class X, class Y> using where = of<lanes::where_fn, M, X, Y>;

/// The cotangent of an argument in which the function has the derivative D, or 1 / D.
template <class D> using times = scaled<g, conj<D>>;
template <class D> using over = divided<g, conj<D>>;
/// The cotangent of X, an argument of a minimum or maximum: g if X is the result or NaN, g / 2 at a tie, otherwise 0.
template <class X> using share =
    where<of<lanes::equal_fn, a, b>, mul<g, half>,
          where<of<lanes::or_fn, of<lanes::equal_fn, X, y>, of<lanes::is_nan_fn, X>>, g, zero>>;
using radius = of<lanes::hypot_fn, a, b>;
using power_slope = scaled<b, of<lanes::pow_fn, a, sub<b, one>>>;
template <class Exponent, class Logs> using power_log = of<lanes::power_log_fn, a, Exponent, Logs>;
/// The derivatives of aᵇ logᴷ a.
template <class K> using power_log_partials =
    are<times<add<scaled<b, power_log<sub<b, one>, K>>, scaled<K, power_log<sub<b, one>, sub<K, one>>>>>,
        times<power_log<b, add<K, one>>>>;

/// da / dy, for the inverse functions that have an infinite slope somewhere.
template <class Function> struct inverse_slope {};
template <> struct inverse_slope<lanes::asin_fn> { using type = of<lanes::cos_of_asin_fn, a, y>; };
template <> struct inverse_slope<lanes::acos_fn> { using type = neg<of<lanes::sin_of_acos_fn, a, y>>; };
template <> struct inverse_slope<lanes::acosh_fn> { using type = of<lanes::sinh_of_acosh_fn, a, y>; };
template <> struct inverse_slope<lanes::cbrt_fn> { using type = mul<constant<6, y>, of<lanes::square_fn, y>>; };
template <class Function> concept is_steep_inverse = requires { typename inverse_slope<Function>::type; };

template <class Function> concept is_rounding =
    std::is_same_v<Function, lanes::round_fn> || std::is_same_v<Function, lanes::floor_fn> ||
    std::is_same_v<Function, lanes::ceil_fn> || std::is_same_v<Function, lanes::trunc_fn>;

/// The cotangent of each argument of Function. `Complex` says whether the first argument is complex.
template <class Function, bool Complex> struct partials;

template <bool C> struct partials<lanes::add_fn, C> : are<g, g> {};
template <bool C> struct partials<lanes::subtract_fn, C> : are<g, neg<g>> {};
template <bool C> struct partials<lanes::negate_fn, C> : are<neg<g>> {};
template <bool C> struct partials<lanes::multiply_fn, C> : are<times<b>, times<a>> {};
template <bool C> struct partials<lanes::scaled_fn, C> : are<times<b>, crossed<g, conj<a>>> {};
template <bool C> struct partials<lanes::crossed_fn, C> : are<crossed<g, conj<b>>, crossed<g, conj<a>>> {};
template <bool C> struct partials<lanes::divide_fn, C> : are<over<b>, neg<scaled<over<b>, conj<y>>>> {};
template <bool C> struct partials<lanes::divided_fn, C> : are<over<b>, neg<crossed<g, conj<divided<y, b>>>>> {};
template <bool C> struct partials<lanes::square_fn, C> : are<times<add<a, a>>> {};
template <bool C> struct partials<lanes::minimum_fn, C> : are<share<a>, share<b>> {};
template <bool C> struct partials<lanes::maximum_fn, C> : are<share<a>, share<b>> {};
template <bool C> struct partials<lanes::where_fn, C> : are<none, where<a, g, zero>, where<a, zero, g>> {};
template <bool C> struct partials<lanes::scale_fn, C> : are<none> {};
template <bool C> struct partials<lanes::abs_fn, C> : are<scaled<as<g, a>, of<lanes::sign_fn, a>>> {};
template <> struct partials<lanes::sign_fn, false> : are<none> {};
// y = a / |a| depends on the phase of a alone, and a change dφ of that phase adds i y dφ to y.
template <> struct partials<lanes::sign_fn, true>
    : are<scaled<as<divided<im<times<y>>, of<lanes::abs_fn, a>>, a>, complex<neg<im<y>>, re<y>>>> {};
template <class U, bool C> struct partials<lanes::cast_fn<U>, C> : are<as<g, a>> {};
template <bool C> struct partials<lanes::real_fn, C> : are<as<g, a>> {};
template <> struct partials<lanes::imag_fn, false> : are<none> {};
template <> struct partials<lanes::imag_fn, true> : are<complex<zero, g>> {};
template <bool C> struct partials<lanes::conj_fn, C> : are<conj<g>> {};
template <bool C> struct partials<lanes::times_i_fn, C> : are<neg<of<lanes::times_i_fn, g>>> {};
template <bool C> struct partials<lanes::make_complex_fn, C> : are<re<g>, im<g>> {};

template <bool C> struct partials<lanes::sqrt_fn, C> : are<over<add<y, y>>> {};
template <bool C> struct partials<lanes::exp_fn, C> : are<times<y>> {};
template <bool C> struct partials<lanes::expm1_fn, C> : are<times<of<lanes::exp_fn, a>>> {};
template <bool C> struct partials<lanes::log_fn, C> : are<over<a>> {};
template <bool C> struct partials<lanes::log1p_fn, C> : are<over<add<a, one>>> {};
template <bool C> struct partials<lanes::sin_fn, C> : are<times<of<lanes::cos_fn, a>>> {};
template <bool C> struct partials<lanes::cos_fn, C> : are<neg<times<of<lanes::sin_fn, a>>>> {};
template <bool C> struct partials<lanes::tanh_fn, C> : are<times<of<lanes::tanh_slope_fn, a>>> {};
template <bool C> struct partials<lanes::tanh_slope_fn, C>
    : are<times<mul<mul<constant<-4, g>, y>, of<lanes::tanh_fn, a>>>> {};
template <bool C> struct partials<lanes::sigmoid_fn, C> : are<times<of<lanes::sigmoid_slope_fn, a>>> {};
template <bool C> struct partials<lanes::sigmoid_slope_fn, C>
    : are<neg<times<mul<y, of<lanes::tanh_fn, mul<half, a>>>>>> {};
template <bool C> struct partials<lanes::softplus_fn, C> : are<times<of<lanes::sigmoid_fn, a>>> {};
template <bool C> struct partials<lanes::pow_fn, C>
    : are<times<power_slope>, times<of<lanes::exponent_slope_fn, a, b, y>>> {};
template <bool C> struct partials<lanes::exponent_slope_fn, C> : power_log_partials<one> {};
template <bool C> struct partials<lanes::power_log_fn, C> : power_log_partials<c> {};
template <bool C> struct partials<lanes::atan2_fn, C>
    : are<times<divided<divided<b, radius>, radius>>, neg<times<divided<divided<a, radius>, radius>>>> {};
template <bool C> struct partials<lanes::hypot_fn, C> : are<times<divided<a, y>>, times<divided<b, y>>> {};
template <bool C> struct partials<lanes::logaddexp_fn, C>
    : are<times<of<lanes::sigmoid_fn, sub<a, b>>>, times<of<lanes::sigmoid_fn, sub<b, a>>>> {};
template <bool C> struct partials<lanes::over_ln2_fn, C> : are<of<lanes::over_ln2_fn, g>> {};
template <bool C> struct partials<lanes::over_ln10_fn, C> : are<of<lanes::over_ln10_fn, g>> {};
template <bool C> struct partials<lanes::log2_fn, C> : are<divided<of<lanes::over_ln2_fn, g>, a>> {};
template <bool C> struct partials<lanes::log10_fn, C> : are<divided<of<lanes::over_ln10_fn, g>, a>> {};
template <bool C> struct partials<lanes::tan_fn, C> : are<times<add<one, of<lanes::square_fn, y>>>> {};
template <bool C> struct partials<lanes::sinh_fn, C> : are<times<of<lanes::cosh_fn, a>>> {};
template <bool C> struct partials<lanes::cosh_fn, C> : are<times<of<lanes::sinh_fn, a>>> {};

template <class Function, bool C> requires is_steep_inverse<Function>
struct partials<Function, C> : are<over<typename inverse_slope<Function>::type>> {};
template <bool C> struct partials<lanes::asinh_fn, C> : are<over<of<lanes::cosh_of_asinh_fn, a, y>>> {};
template <bool C> struct partials<lanes::cos_of_asin_fn, C> : are<none, neg<times<a>>> {};
template <bool C> struct partials<lanes::sin_of_acos_fn, C> : are<none, times<a>> {};
template <bool C> struct partials<lanes::cosh_of_asinh_fn, C> : are<none, times<a>> {};
template <bool C> struct partials<lanes::sinh_of_acosh_fn, C> : are<none, times<a>> {};
template <bool C> struct partials<lanes::atan_fn, C> : are<times<of<lanes::atan_slope_fn, a>>> {};
template <bool C> struct partials<lanes::atan_slope_fn, C> : are<neg<times<mul<add<y, y>, scaled<y, a>>>>> {};
template <bool C> struct partials<lanes::atanh_fn, C> : are<times<of<lanes::atanh_slope_fn, a>>> {};
template <bool C> struct partials<lanes::atanh_slope_fn, C> : are<times<mul<add<y, y>, mul<y, a>>>> {};

template <bool C> struct partials<lanes::erf_fn, C> : are<times<of<lanes::erf_slope_fn, a>>> {};
template <bool C> struct partials<lanes::erfc_fn, C> : are<neg<times<of<lanes::erf_slope_fn, a>>>> {};
template <bool C> struct partials<lanes::erf_slope_fn, C> : are<neg<times<scaled<add<y, y>, a>>>> {};
template <bool C> struct partials<lanes::lgamma_fn, C> : are<times<of<lanes::digamma_fn, a>>> {};
template <bool C> struct partials<lanes::digamma_fn, C> : are<times<of<lanes::trigamma_fn, a>>> {};
template <bool C> struct partials<lanes::trigamma_fn, C> : are<times<of<lanes::polygamma_fn, a, constant<4, g>>>> {};
template <bool C> struct partials<lanes::polygamma_fn, C> : are<times<of<lanes::polygamma_fn, a, add<b, one>>>> {};

template <class Function, bool C> requires is_rounding<Function> struct partials<Function, C> : are<none> {};
template <bool C> struct partials<lanes::copysign_fn, C> : are<times<of<lanes::copysign_fn, one, b>>> {};
template <bool C> struct partials<lanes::remainder_fn, C>
    : are<g, neg<times<of<lanes::round_fn, of<lanes::divide_fn, sub<a, y>, b>>>>> {};
// clang-format on

/// The partials of the outermost function of a formula F. A function that gives a bool or an integer has none.
template <class F, bool = is_inexact<typename F::type>>
struct partials_of : are<none> {};
template <class Function, class T, class A, class... Rest>
struct partials_of<call<Function, T, A, Rest...>, true> : partials<Function, is_complex<typename A::type>> {};

/// Whether a cotangent flows through partial P into the subformula X.
template <class P, class X>
inline constexpr bool flows = !std::is_same_v<P, none> && is_inexact<typename X::type> && X::leaves > 0;

}  // namespace ream::inline REAM_TARGET::detail::calculus
