// Rounding to whole numbers, remainders and signs, element by element. The four rounding functions keep the element
// type, and have gradient 0. Where `remainder` or `copysign` jumps, it has the derivatives of the branch that gives its
// value. Only `round` takes complex numbers.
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

/// The largest whole number that is at most x.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto floor(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_rounding<detail::lanes::floor_fn>(x);
}

/// The smallest whole number that is at least x.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto ceil(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_rounding<detail::lanes::ceil_fn>(x);
}

/// x rounded towards zero to a whole number.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto trunc(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_rounding<detail::lanes::trunc_fn>(x);
}

/// The nearest whole number, or the even one of two that are equally near. A complex x has each part rounded.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto round(const X& x) {
    return detail::apply_rounding<detail::lanes::round_fn>(x);
}

/// The remainder a − b floor(a / b), which has the sign of b. This is Python's `%`, and not C's `%` or
/// `std::remainder`. For integers it is 0 where b is 0, as in NumPy.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto remainder(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    detail::require_numeric<A, B>();
    return detail::apply_exact<detail::lanes::remainder_fn>(a, b);
}

/// |a| with the sign of b, even if b is a signed zero. Integers give `double`.
/// @return An expression of the broadcast shape.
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
