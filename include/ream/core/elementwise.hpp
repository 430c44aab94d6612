// The elementwise operators and functions. Operands broadcast as in NumPy, and a shape that does not broadcast throws
// `shape_error`. Any operand may be a plain number, as long as one is an expression. A mask is an expression of `bool`.
// Mixed element types promote, and division, powers, roots and transcendental functions of integers give `double`.
// Complex functions take the principal branch, and a real argument outside a function's domain gives NaN. The rules for
// promotion and broadcasting, and the accuracy, are in docs/reference/core.md.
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

/// What may stand on the left of `+=` and the like: an array or a lazy that is not const.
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

/// The sum a + b, element by element.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator+(const A& a, const B& b) { return detail::apply_exact<detail::lanes::add_fn>(a, b); }

/// The difference a − b, element by element. The operands must not both be masks.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator-(const A& a, const B& b) {
    detail::require_numeric<A, B>();
    return detail::apply_exact<detail::lanes::subtract_fn>(a, b);
}

/// The product of a and b, element by element. The matrix product is `matmul`.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator*(const A& a, const B& b) { return detail::apply_exact<detail::lanes::multiply_fn>(a, b); }

/// The quotient a / b, element by element. Integers give `double`.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator/(const A& a, const B& b) { return detail::apply_inexact<detail::lanes::divide_fn>(a, b); }

/// The negative of each element. x must not be a mask.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto operator-(const X& x) {
    detail::require_numeric<X>();
    return detail::apply_exact<detail::lanes::negate_fn>(x);
}

/// Compound assignment: `x += b` is `x = x + b`, and likewise for the others. An array is updated at once, while a lazy
/// comes to hold the new expression.
///@{
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator+=(X& x, const B& b) { return x = x + b; }
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator-=(X& x, const B& b) { return x = x - b; }
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator*=(X& x, const B& b) { return x = x * b; }
template <detail::updatable X, operand B>
requires detail::broadcasting<X, B> X& operator/=(X& x, const B& b) { return x = x / b; }
///@}

/// Compares a and b element by element. Complex operands have only `==` and `!=`.
/// @return A mask of the broadcast shape.
///@{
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
///@}

/// The logical and, or the logical or, element by element. Any number but zero counts as true, and both operands are
/// always evaluated.
/// @return A mask of the broadcast shape.
///@{
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator&&(const A& a, const B& b) { return detail::apply_as<detail::lanes::and_fn, bool>(a, b); }

template <class A, class B>
requires detail::elementwise_operands<A, B>
auto operator||(const A& a, const B& b) { return detail::apply_as<detail::lanes::or_fn, bool>(a, b); }
///@}

/// The logical not, which is true where x is zero or false.
/// @return A mask of the shape of x.
template <matrix_expression X>
auto operator!(const X& x) {
    return detail::apply_as<detail::lanes::not_fn, bool>(x);
}

/// Chooses a where the mask is true, and b elsewhere. Both are evaluated, but an element that is not chosen, even NaN,
/// stays out of the gradient.
/// @return An expression of the broadcast shape.
template <class Mask, class A, class B>
requires detail::elementwise_operands<Mask, A, B>
auto where(const Mask& mask, const A& a, const B& b) {
    using T = detail::common_t<A, B>;
    return detail::fuse<detail::lanes::where_fn>(detail::expression_as<bool>(mask), detail::expression_as<T>(a),
                                                 detail::expression_as<T>(b));
}

/// The lesser of two real numbers, or NaN if either is NaN. At a tie each gets half of the gradient.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto minimum(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_exact<detail::lanes::minimum_fn>(a, b);
}

/// The greater of two real numbers, or NaN if either is NaN. At a tie each gets half of the gradient.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto maximum(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_exact<detail::lanes::maximum_fn>(a, b);
}

/// Limits a real x to the range from `low` to `high`. It is `minimum(maximum(x, low), high)`, also for NaN and at ties.
/// @return An expression of the broadcast shape.
template <matrix_expression X, operand Low, operand High>
requires detail::broadcasting<X, Low, High>
auto clamp(const X& x, const Low& low, const High& high) { return minimum(maximum(x, low), high); }

/// The base raised to the exponent. Integers give `double`.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto pow(const A& base, const B& exponent) { return detail::apply_inexact<detail::lanes::pow_fn>(base, exponent); }

/// The angle of the point (x, y), in [−π, π]. The operands must not be complex.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto atan2(const A& y, const B& x) {
    detail::require_ordered<A, B>();
    return detail::apply_inexact<detail::lanes::atan2_fn>(y, x);
}

/// The absolute value |x|. Its gradient at 0 is 0. x must not be a mask.
/// @return An expression of the shape of x, which is real if x is complex.
template <matrix_expression X>
auto abs(const X& x) {
    detail::require_numeric<X>();
    return detail::apply_exact<detail::lanes::abs_fn>(x);
}

/// The sign x / |x|. At 0 both its value and its gradient are 0. x must not be a mask.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto sign(const X& x) {
    detail::require_numeric<X>();
    return detail::apply_exact<detail::lanes::sign_fn>(x);
}

/// The square x², with no conjugation.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto square(const X& x) {
    return detail::apply_exact<detail::lanes::square_fn>(x);
}

/// The principal square root.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto sqrt(const X& x) {
    return detail::apply_inexact<detail::lanes::sqrt_fn>(x);
}

/// The exponential eˣ.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto exp(const X& x) {
    return detail::apply_inexact<detail::lanes::exp_fn>(x);
}

/// eˣ − 1, accurate near 0.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto expm1(const X& x) {
    return detail::apply_inexact<detail::lanes::expm1_fn>(x);
}

/// The natural logarithm.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto log(const X& x) {
    return detail::apply_inexact<detail::lanes::log_fn>(x);
}

/// log(1 + x), accurate near 0.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto log1p(const X& x) {
    return detail::apply_inexact<detail::lanes::log1p_fn>(x);
}

/// The sine of x, which is in radians.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto sin(const X& x) {
    return detail::apply_inexact<detail::lanes::sin_fn>(x);
}

/// The cosine of x, which is in radians.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto cos(const X& x) {
    return detail::apply_inexact<detail::lanes::cos_fn>(x);
}

/// The hyperbolic tangent.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto tanh(const X& x) {
    return detail::apply_inexact<detail::lanes::tanh_fn>(x);
}

/// The logistic function 1 / (1 + e⁻ˣ).
/// @return An expression of the shape of x.
template <matrix_expression X>
auto sigmoid(const X& x) {
    return detail::apply_inexact<detail::lanes::sigmoid_fn>(x);
}

/// log(1 + eˣ) for a real x, without overflow.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto softplus(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_inexact<detail::lanes::softplus_fn>(x);
}

/// Whether each element is neither infinite nor NaN.
/// @return A mask of the shape of x.
template <matrix_expression X>
auto isfinite(const X& x) {
    return detail::apply_exact<detail::lanes::is_finite_fn>(x);
}

/// Whether each element is NaN, in either part if it is complex.
/// @return A mask of the shape of x.
template <matrix_expression X>
auto isnan(const X& x) {
    return detail::apply_exact<detail::lanes::is_nan_fn>(x);
}

/// Whether each element is infinite, in either part if it is complex.
/// @return A mask of the shape of x.
template <matrix_expression X>
auto isinf(const X& x) {
    return detail::apply_exact<detail::lanes::is_inf_fn>(x);
}

/// The real part, which for a real x is x itself.
/// @return A real expression of the shape of x.
template <matrix_expression X>
auto real(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return detail::apply_exact<detail::lanes::real_fn>(x);
    } else {
        return x.as_expression();
    }
}

/// The imaginary part, which for a real x is 0.
/// @return A real expression of the shape of x.
template <matrix_expression X>
auto imag(const X& x) {
    return detail::apply_exact<detail::lanes::imag_fn>(x);
}

/// The complex conjugate, which for a real x is x itself.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto conj(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return detail::apply_exact<detail::lanes::conj_fn>(x);
    } else {
        return x.as_expression();
    }
}

/// Converts each element to the type `U`, as `static_cast` does. A cast that would drop an imaginary part does not
/// compile.
///
/// From a floating type to an integer type it truncates, and a number outside the integer's range gives the nearest end
/// of that range. NaN gives the end that is farthest from zero.
/// @return An expression of the shape of x, with elements of type `U`.
template <plain_number U, matrix_expression X>
auto cast(const X& x) {
    static_assert(detail::is_complex<U> || !detail::is_complex<typename X::value_type> || std::is_same_v<U, bool>,
                  "ream: this cast would drop the imaginary part; use real(x) or abs(x)");
    return detail::expression_as<U>(x);
}

/// Applies your own real function to each element of x. It is fused with the operations around it, and is
/// differentiated by the derivatives that you supply. docs/gradients.md has an example.
///
/// `Function` is a struct with these static members:
/// - `value(x)` and `derivative(x)`, which each map one real number to another. They may be templates.
/// - Optionally `second_derivative(x)`. Asking for a derivative that the struct does not supply throws `error`.
/// - Optionally `name`, a `const char*` that appears in messages and in `explain`.
///
/// The functions are called on one number at a time, from any thread, and also on padding that is not part of x. So
/// they must accept any number, and must neither throw nor keep state. To run them on a GPU, mark them `REAM_PORTABLE`,
/// which is `__host__ __device__` under nvcc and empty otherwise.
/// @return A real expression of the shape of x.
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
