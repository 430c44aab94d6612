// Rounding to whole numbers, remainders and signs, element by element.
// Where one of these jumps, it has the derivatives of the branch that gives its value.
#pragma once

#include "elementwise.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Integers and masks are whole already.
template <class Function, class X>
[[nodiscard]] auto apply_rounding(const X& x) {
    if constexpr (is_inexact<typename X::value_type>) {
        return apply_exact<Function>(x);
    } else {
        return x.as_expression();
    }
}

}  // namespace detail

/// The largest whole number that is at most x, in the type of x.
template <matrix_expression X>
auto floor(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_rounding<detail::lanes::floor_fn>(x);
}

/// The smallest whole number that is at least x.
template <matrix_expression X>
auto ceil(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_rounding<detail::lanes::ceil_fn>(x);
}

/// The nearest whole number towards zero.
template <matrix_expression X>
auto trunc(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_rounding<detail::lanes::trunc_fn>(x);
}

/// The nearest whole number, and the even one at a tie. A complex x has each part rounded.
template <matrix_expression X>
auto round(const X& x) {
    return detail::apply_rounding<detail::lanes::round_fn>(x);
}

/// a − b floor(a / b), which has the sign of b, as Python's a % b.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto remainder(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    detail::require_numeric<A, B>();
    return detail::apply_exact<detail::lanes::remainder_fn>(a, b);
}

/// |a| with the sign of b, even of a zero.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto copysign(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    using T = detail::inexact_t<detail::common_t<A, B>>;
    return detail::apply_as<detail::lanes::copysign_fn, T>(abs(detail::expression_as<T>(a)), b);
}

REAM_REFUSE_UNLESS_BROADCASTING(remainder);
REAM_REFUSE_UNLESS_BROADCASTING(copysign);

}  // namespace ream::inline REAM_TARGET
