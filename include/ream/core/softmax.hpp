// Sums of exponentials, computed without overflow. Each function works over each whole matrix, or along the one axis
// that is given. x must not be complex, and integers give `double`.
#pragma once

#include "../../detail/ops/softmax/op.hpp"

namespace ream::inline REAM_TARGET {

/// log Σ eˣ. Terms far below the largest still count: in `float`, (0, −30) gives 9.36e-14. If the largest entry is
/// infinite, it is the result, and the gradient is NaN.
/// @return An expression of shape (…, 1, 1), or of the shape of x with extent 1 along the given axis.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto logsumexp(const X& x, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    const auto e = exponentials_of("logsumexp", x, axis...);
    const auto y = where(isfinite(e.peak), e.peak + e.log_total(), e.peak);
    return as_reduced<Axis...>(term<T, space_of<X>, X::tracked>(e.template with_rule<logsumexp_op<T>, X::tracked>(y)));
}

/// The probabilities eˣ / Σ eˣ. An entry of −∞ has probability 0. If the largest entry is not finite, the results are
/// NaN. Small probabilities and derivatives stay accurate beside a probability that rounds to 1.
/// @return An expression of the shape of x.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto softmax(const X& x, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    const auto e = exponentials_of("softmax", x, axis...);
    return term<T, space, X::tracked>(make_composite_node<space, X::tracked>(
        softmax_op<T>{{}, e.axes}, {to_value<space>(e.weights / e.total)}, {to_value<space>(e.x)}));
}

/// The logarithm of `softmax`, x − log Σ eˣ. If the largest entry is not finite, the results are NaN. Values and
/// derivatives stay accurate where a probability rounds to 1.
/// @return An expression of the shape of x.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto log_softmax(const X& x, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    const auto e = exponentials_of("log_softmax", x, axis...);
    const auto log_total = untracked<T, space>(to_value<space>(e.log_total()));
    return term<T, space, X::tracked, X::static_rows, X::static_cols>(
        e.template with_rule<log_softmax_op<T>, X::tracked>(e.x - e.peak - log_total));
}

}  // namespace ream::inline REAM_TARGET
