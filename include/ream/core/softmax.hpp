// Exponentials that sum to 1, and their logarithms, without overflow.
#pragma once

#include "../../detail/ops/softmax/op.hpp"

namespace ream::inline REAM_TARGET {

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
