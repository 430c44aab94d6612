// log Σ eˣ, exponentials that sum to 1, and their logarithms, all without overflow.
#pragma once

#include "../../detail/ops/softmax/op.hpp"

namespace ream::inline REAM_TARGET {

/// log Σ eˣ, without overflow.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto logsumexp(const X& x, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    const auto e = exponentials_of("logsumexp", x, axis...);
    const auto y = where(isfinite(e.peak), e.peak + e.log_total(), e.peak);
    return as_reduced<Axis...>(term<T, space_of<X>, X::tracked>(e.template with_rule<logsumexp_op<T>, X::tracked>(y)));
}

/// eˣ / Σ eˣ, over each matrix or along an axis.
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

/// x − log Σ eˣ, over each matrix or along an axis.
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
