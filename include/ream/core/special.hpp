// Inverse trigonometric, hyperbolic and special functions, element by element. They broadcast and promote as the
// functions of `<ream/core/elementwise.hpp>` do, and integers give `double`. A real argument outside a function's
// domain gives NaN. A complex argument takes the principal branch, and on a branch cut the sign of its zero part
// chooses the side.
#pragma once

#include "elementwise.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// i x, computed exactly and with the right signs of zeros. It turns a circular function of a complex number into a
/// hyperbolic one, and back.
template <class X>
[[nodiscard]] auto times_i(const X& x) {
    return apply_exact<lanes::times_i_fn>(x);
}

}  // namespace detail

/// The tangent of x, which is in radians.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto tan(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return -detail::times_i(tanh(detail::times_i(x)));
    } else {
        return detail::apply_inexact<detail::lanes::tan_fn>(x);
    }
}

/// The hyperbolic sine.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto sinh(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return -detail::times_i(sin(detail::times_i(x)));
    } else {
        return detail::apply_inexact<detail::lanes::sinh_fn>(x);
    }
}

/// The hyperbolic cosine.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto cosh(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return cos(detail::times_i(x));
    } else {
        return detail::apply_inexact<detail::lanes::cosh_fn>(x);
    }
}

/// The inverse sine, whose real part is in [−π/2, π/2].
/// @return An expression of the shape of x.
template <matrix_expression X>
auto asin(const X& x) {
    return detail::apply_inexact<detail::lanes::asin_fn>(x);
}

/// The inverse cosine, whose real part is in [0, π].
/// @return An expression of the shape of x.
template <matrix_expression X>
auto acos(const X& x) {
    return detail::apply_inexact<detail::lanes::acos_fn>(x);
}

/// The inverse hyperbolic cosine, whose real part is not negative.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto acosh(const X& x) {
    return detail::apply_inexact<detail::lanes::acosh_fn>(x);
}

/// The inverse hyperbolic tangent.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto atanh(const X& x) {
    return detail::apply_inexact<detail::lanes::atanh_fn>(x);
}

/// The inverse hyperbolic sine.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto asinh(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return -detail::times_i(asin(detail::times_i(x)));
    } else {
        return detail::apply_inexact<detail::lanes::asinh_fn>(x);
    }
}

/// The inverse tangent, whose real part is in [−π/2, π/2].
/// @return An expression of the shape of x.
template <matrix_expression X>
auto atan(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return -detail::times_i(atanh(detail::times_i(x)));
    } else {
        return detail::apply_inexact<detail::lanes::atan_fn>(x);
    }
}

/// The logarithm to the base 2.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto log2(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return detail::apply_exact<detail::lanes::over_ln2_fn>(log(x));
    } else {
        return detail::apply_inexact<detail::lanes::log2_fn>(x);
    }
}

/// The logarithm to the base 10.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto log10(const X& x) {
    if constexpr (detail::is_complex<typename X::value_type>) {
        return detail::apply_exact<detail::lanes::over_ln10_fn>(log(x));
    } else {
        return detail::apply_inexact<detail::lanes::log10_fn>(x);
    }
}

/// The cube root of a real x, which has the sign of x.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto cbrt(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_inexact<detail::lanes::cbrt_fn>(x);
}

/// The error function of a real x.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto erf(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_inexact<detail::lanes::erf_fn>(x);
}

/// 1 − erf(x) for a real x, accurate also where x is large.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto erfc(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_inexact<detail::lanes::erfc_fn>(x);
}

/// log |Γ(x)| for a real x.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto lgamma(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_inexact<detail::lanes::lgamma_fn>(x);
}

/// The digamma function ψ(x) of a real x, which is the derivative of `lgamma`.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto digamma(const X& x) {
    detail::require_ordered<X>();
    return detail::apply_inexact<detail::lanes::digamma_fn>(x);
}

/// The angle of x in the complex plane, in [−π, π]. It is NumPy's `angle`.
/// @return A real expression of the shape of x.
template <matrix_expression X>
auto arg(const X& x) {
    return atan2(imag(x), real(x));
}

/// √(a² + b²) for real operands, without overflow or underflow in the squares. Its gradient at (0, 0) is 0.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto hypot(const A& a, const B& b) {
    using namespace detail;
    require_ordered<A, B>();
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    // This is |a + i b|, because the adjoint of the complex `abs` gets the second derivatives at zero right.
    return abs(fuse_small<lanes::make_complex_fn>("hypot", capped<space>(expression_as<T>(a)),
                                                  capped<space>(expression_as<T>(b))));
}

/// log(eᵃ + eᵇ) for real operands, without overflow.
/// @return An expression of the broadcast shape.
template <class A, class B>
requires detail::elementwise_operands<A, B>
auto logaddexp(const A& a, const B& b) {
    detail::require_ordered<A, B>();
    return detail::apply_inexact<detail::lanes::logaddexp_fn>(a, b);
}

REAM_REFUSE_UNLESS_BROADCASTING(hypot);
REAM_REFUSE_UNLESS_BROADCASTING(logaddexp);

}  // namespace ream::inline REAM_TARGET
