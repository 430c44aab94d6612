// Reductions that choose: any, all and argmax.
#pragma once

#include <numeric>

#include "reduce/op.hpp"

namespace ream::inline REAM_TARGET {

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto any(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("any", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::maximum_fn, bool>(x, axes));
}

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto all(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("all", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::minimum_fn, bool>(x, axes));
}

/// The position of the first NaN, or else of the first maximum. Without an axis it counts through each matrix by rows.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto argmax(const X& x, Axis... axis) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X>;
    const term<T, space, X::tracked> values(value_as<T, space>(x));
    const auto peak = extreme<lanes::maximum_fn>("argmax", values, axis...);
    const axis_set axes = reduced_axes("argmax", x.shape(), axis...);
    const result_type type{collapsed(x.shape(), ~axes), element_of<std::int64_t>};
    const value positions = make_literal(type, bytes_of(type));
    auto* first = reinterpret_cast<std::int64_t*>(storage_of(positions).layout.base);
    std::iota(first, first + type.shape.size(), std::int64_t{0});
    const auto candidates =
        where(values == peak || isnan(values), term<std::int64_t, space, false>(positions), type.shape.size());
    return as_reduced<Axis...>(reduce<lanes::minimum_fn, std::int64_t>(candidates, axes));
}

}  // namespace ream::inline REAM_TARGET
