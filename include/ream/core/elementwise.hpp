// The elementwise operators and functions. Operands broadcast, and any but one may be a plain number.
#pragma once

#include <type_traits>

#include "../../detail/expr/compare.hpp"
#include "../../detail/expr/fuse.hpp"
#include "../../detail/ops/elementwise/user_function_kernel.hpp"
#include "array.hpp"
#include "lazy.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class... Xs>
concept any_operands = (operand<Xs> && ...) && (matrix_expression<Xs> || ...);

template <class... Xs>
concept broadcasting = static_broadcast(operand_traits<Xs>::static_rows...)
!= mismatched&& static_broadcast(operand_traits<Xs>::static_cols...) != mismatched;

template <class... Xs>
concept elementwise_operands = any_operands<Xs...> && broadcasting<Xs...>;

template <class... Xs>
concept mismatched_operands = any_operands<Xs...> && !broadcasting<Xs...>;

/// An array, which is updated, or a lazy, which is rebound.
template <class X>
concept updatable = matrix_expression<X> && !std::is_const_v<X>;

template <class Function, class... Xs>
[[nodiscard]] auto apply_exact(const Xs&... xs) {
    return apply_as<Function, common_t<Xs...>>(xs...);
}

template <class Function, class... Xs>
[[nodiscard]] auto apply_inexact(const Xs&... xs) {
    return apply_as<Function, inexact_t<common_t<Xs...>>>(xs...);
}

template <class... Xs>
constexpr void require_ordered() {
    static_assert(!is_complex<common_t<Xs...>>, "ream: this function is for real operands; use real, imag or abs");
}

template <class... Xs>
constexpr void require_numeric() {
    static_assert(!std::is_same_v<common_t<Xs...>, bool>, "ream: masks have no sign; use !, != or cast<T>");
}

}  // namespace detail

/// a + b, a - b and a * b work element by element; `matmul` is the product of matrices.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator+(const A& a, const B& b) { return detail::apply_exact<detail::lanes::add_fn>(a, b); }

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator-(const A& a, const B& b) {
    detail::require_numeric<A, B>();
    return detail::apply_exact<detail::lanes::subtract_fn>(a, b);
}

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator*(const A& a, const B& b) { return detail::apply_exact<detail::lanes::multiply_fn>(a, b); }

/// True division: integers give `double`.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator/(const A& a, const B& b) { return detail::apply_inexact<detail::lanes::divide_fn>(a, b); }

template <matrix_expression X>
auto operator-(const X& x) {
    detail::require_numeric<X>();
    return detail::apply_exact<detail::lanes::negate_fn>(x);
}

/// x += b is x = x + b, and so on: it updates an array, and rebinds a lazy.
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator+=(X& x, const B& b) { return x = x + b; }
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator-=(X& x, const B& b) { return x = x - b; }
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator*=(X& x, const B& b) { return x = x * b; }
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator/=(X& x, const B& b) { return x = x / b; }

/// Comparisons give masks. Complex numbers have only == and !=.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator==(const A& a, const B& b) {
    return detail::apply_comparison<detail::lanes::equal_fn, detail::lanes::equal_fn>(a, b);
}

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator!=(const A& a, const B& b) {
    return detail::apply_comparison<detail::lanes::not_equal_fn, detail::lanes::not_equal_fn>(a, b);
}

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator<(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_comparison<detail::lanes::less_fn, detail::lanes::greater_fn>(a, b);
}

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator<=(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_comparison<detail::lanes::less_equal_fn, detail::lanes::greater_equal_fn>(a, b);
}

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator>(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_comparison<detail::lanes::greater_fn, detail::lanes::less_fn>(a, b);
}

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator>=(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_comparison<detail::lanes::greater_equal_fn, detail::lanes::less_equal_fn>(a, b);
}

/// &&, || and ! give masks. They take any number but zero as true, and evaluate both sides.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator&&(const A& a, const B& b) { return detail::apply_as<detail::lanes::and_fn, bool>(a, b); }

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator||(const A& a, const B& b) { return detail::apply_as<detail::lanes::or_fn, bool>(a, b); }

template <matrix_expression X>
auto operator!(const X& x) {
    return detail::apply_as<detail::lanes::not_fn, bool>(x);
}

/// a where the mask holds, and b elsewhere. What is dropped, even NaN, stays out of the gradient.
template <class Mask, class A, class B>
requires detail::elementwise_operands<Mask, A, B>
auto where(const Mask& mask, const A& a, const B& b) {
    using T = detail::common_t<A, B>;
    return detail::fuse<detail::lanes::where_fn>(detail::expression_as<bool>(mask), detail::expression_as<T>(a),
                                                 detail::expression_as<T>(b));
}

/// The lesser of a and b, or NaN if either is.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto minimum(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_exact<detail::lanes::minimum_fn>(a, b);
}

/// The greater of a and b, or NaN if either is.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto maximum(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_exact<detail::lanes::maximum_fn>(a, b);
}

/// minimum(maximum(x, low), high).
template <matrix_expression X, operand Low, operand High>
requires detail::broadcasting<X, Low, High>
auto clamp(const X& x, const Low& low, const High& high) { return minimum(maximum(x, low), high); }

/// The base to the power of the exponent. Integers give `double`.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto pow(const A& base, const B& exponent) { return detail::apply_inexact<detail::lanes::pow_fn>(base, exponent); }

/// The angle of the point (x, y), in [-π, π].
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto atan2(const A& y, const B& x) {
    detail::require_ordered<A, B>();
    return detail::apply_inexact<detail::lanes::atan2_fn>(y, x);
}

/// |x|, which is real for a complex x. Its gradient at 0 is 0.
template <matrix_expression X>
auto abs(const X& x) {
    detail::require_numeric<X>();
    return detail::apply_exact<detail::lanes::abs_fn>(x);
}

/// x / |x|, and 0 at 0.
template <matrix_expression X>
auto sign(const X& x) {
    detail::require_numeric<X>();
    return detail::apply_exact<detail::lanes::sign_fn>(x);
}

/// x², with no conjugation.
template <matrix_expression X>
auto square(const X& x) {
    return detail::apply_exact<detail::lanes::square_fn>(x);
}

/// The principal square root.
template <matrix_expression X>
auto sqrt(const X& x) {
    return detail::apply_inexact<detail::lanes::sqrt_fn>(x);
}

/// eˣ.
template <matrix_expression X>
auto exp(const X& x) {
    return detail::apply_inexact<detail::lanes::exp_fn>(x);
}

/// eˣ − 1, accurate near 0.
template <matrix_expression X>
auto expm1(const X& x) {
    return detail::apply_inexact<detail::lanes::expm1_fn>(x);
}

/// The natural logarithm.
template <matrix_expression X>
auto log(const X& x) {
    return detail::apply_inexact<detail::lanes::log_fn>(x);
}

/// log(1 + x), accurate near 0.
template <matrix_expression X>
auto log1p(const X& x) {
    return detail::apply_inexact<detail::lanes::log1p_fn>(x);
}

/// The sine of x in radians.
template <matrix_expression X>
auto sin(const X& x) {
    return detail::apply_inexact<detail::lanes::sin_fn>(x);
}

/// The cosine of x in radians.
template <matrix_expression X>
auto cos(const X& x) {
    return detail::apply_inexact<detail::lanes::cos_fn>(x);
}

/// The hyperbolic tangent.
template <matrix_expression X>
auto tanh(const X& x) {
    return detail::apply_inexact<detail::lanes::tanh_fn>(x);
}

/// 1 / (1 + e⁻ˣ).
template <matrix_expression X>
auto sigmoid(const X& x) {
    return detail::apply_inexact<detail::lanes::sigmoid_fn>(x);
}

/// log(1 + eˣ), without overflow.
template <matrix_expression X>
auto softplus(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_inexact<detail::lanes::softplus_fn>(x);
}

/// The mask of what is neither infinite nor NaN.
template <matrix_expression X>
auto isfinite(const X& x) {
    return detail::apply_exact<detail::lanes::is_finite_fn>(x);
}

/// The mask of what is NaN.
template <matrix_expression X>
auto isnan(const X& x) {
    return detail::apply_exact<detail::lanes::is_nan_fn>(x);
}

/// The mask of what is infinite, in either part if it is complex.
template <matrix_expression X>
auto isinf(const X& x) {
    return detail::apply_exact<detail::lanes::is_inf_fn>(x);
}

/// The real part, which for a real x is x.
template <matrix_expression X>
auto real(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return detail::apply_exact<detail::lanes::real_fn>(x);
    } else {
        return x.as_expression();
    }
}

/// The imaginary part, which for a real x is 0.
template <matrix_expression X>
auto imag(const X& x) {
    return detail::apply_exact<detail::lanes::imag_fn>(x);
}

/// The complex conjugate, which for a real x is x.
template <matrix_expression X>
auto conj(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return detail::apply_exact<detail::lanes::conj_fn>(x);
    } else {
        return x.as_expression();
    }
}

/// Converts each element as `static_cast` does, but a real number stops at the ends of an integer type's range.
template <plain_number U, matrix_expression X>
auto cast(const X& x) {
    static_assert(detail::is_complex<U> || !detail::is_complex<typename X::value_type> || std::is_same_v<U, bool>,
                  "ream: this cast would drop the imaginary part; use real(x) or abs(x)");
    return detail::expression_as<U>(x);
}

/// Applies `Function::value` to each element, in the loop of the operations around it. `Function` is a struct whose
/// static members `value`, `derivative` and, optionally, `second_derivative` each map a real number to another.
template <class Function, matrix_expression X>
auto elementwise(const X& x) {
    detail::require_ordered<X>();
    using T = detail::real_t<detail::inexact_t<typename X::value_type>>;
    constexpr bool is_complete = requires(T number) { Function::value(number) + Function::derivative(number); };
    static_assert(is_complete, "ream::elementwise: the struct needs static members value(x) and derivative(x)");
    return detail::apply_inexact<detail::lanes::user_fn<Function, 0>>(x);
}

#define REAM_BROADCAST_ADVICE \
    "ream: the static extents of these operands do not broadcast; make them equal or 1, or use matmul"
#define REAM_REFUSE_UNLESS_BROADCASTING(function)                                               \
    REAM_REFUSE(REAM_BROADCAST_ADVICE, (class A, class B), (detail::mismatched_operands<A, B>), \
                bool function(const A&, const B&))

REAM_REFUSE_UNLESS_BROADCASTING(operator+);
REAM_REFUSE_UNLESS_BROADCASTING(operator-);
REAM_REFUSE_UNLESS_BROADCASTING(operator*);
REAM_REFUSE_UNLESS_BROADCASTING(operator/);
REAM_REFUSE_UNLESS_BROADCASTING(operator+=);
REAM_REFUSE_UNLESS_BROADCASTING(operator-=);
REAM_REFUSE_UNLESS_BROADCASTING(operator*=);
REAM_REFUSE_UNLESS_BROADCASTING(operator/=);
REAM_REFUSE_UNLESS_BROADCASTING(operator==);
REAM_REFUSE_UNLESS_BROADCASTING(operator!=);
REAM_REFUSE_UNLESS_BROADCASTING(operator<);
REAM_REFUSE_UNLESS_BROADCASTING(operator<=);
REAM_REFUSE_UNLESS_BROADCASTING(operator>);
REAM_REFUSE_UNLESS_BROADCASTING(operator>=);
REAM_REFUSE_UNLESS_BROADCASTING(operator&&);
REAM_REFUSE_UNLESS_BROADCASTING(operator||);
REAM_REFUSE_UNLESS_BROADCASTING(minimum);
REAM_REFUSE_UNLESS_BROADCASTING(maximum);
REAM_REFUSE_UNLESS_BROADCASTING(pow);
REAM_REFUSE_UNLESS_BROADCASTING(atan2);
REAM_REFUSE(REAM_BROADCAST_ADVICE, (class A, class B, class C), (detail::mismatched_operands<A, B, C>),
            void where(const A&, const B&, const C&));
REAM_REFUSE(REAM_BROADCAST_ADVICE, (class A, class B, class C), (detail::mismatched_operands<A, B, C>),
            void clamp(const A&, const B&, const C&));

}  // namespace ream::inline REAM_TARGET
