// Exponentials that sum to 1, and their logarithms, without overflow.
#pragma once

#include "reduce.hpp"

namespace ream {
namespace detail {

/// x less its maximum, which changes neither softmax.
template <class X, class... Axis>
[[nodiscard]] auto below_peak(const char* function, const X& x, Axis... axis) {
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    require_ordered<X>();
    const term<T, space, X::tracked, X::static_rows, X::static_cols> terms(value_as<T, space>(x));
    return terms - reduce<lanes::maximum_fn, T>(stop_gradient(terms), reduced_axes(function, x.shape(), axis...));
}

}  // namespace detail

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto softmax(const X& x, Axis... axis) {
    const auto weights = exp(detail::below_peak("softmax", x, axis...));
    using T = typename decltype(weights)::value_type;
    const detail::term<T, detail::space_of<X>, X::tracked> shared(detail::to_value<detail::space_of<X>>(weights));
    return shared / sum(shared, axis...);
}

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto log_softmax(const X& x, Axis... axis) {
    const auto shifted = detail::below_peak("log_softmax", x, axis...);
    return shifted - log(sum(exp(shifted), axis...));
}

}  // namespace ream
