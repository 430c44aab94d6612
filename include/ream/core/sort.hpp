// Puts entries in order along an axis.
#pragma once

#include <concepts>
#include <cstdint>

#include "../../detail/ops/sort/op.hpp"
#include "views.hpp"

namespace ream {

struct sort_options {
    /// The largest comes first. Ties still keep their order, and NaN is still last.
    bool descending = false;
};

}  // namespace ream

namespace ream::inline REAM_TARGET {

/// The entries in order along an axis. Ties keep their order, and NaN comes last.
template <matrix_expression X, std::integral Axis>
auto sort(const X& x, Axis axis, const sort_options& options = {}) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X>;
    require_ordered<X>();
    const axis_as_rows along(internal_axis("sort", static_cast<std::int64_t>(axis), x.shape()), x.shape().rank());
    const value sorted = sort_of_rows<T, space, X::tracked>(to_value<space>(along.in(x)), options.descending);
    return along.out<X::static_rows, X::static_cols>(term<T, space, X::tracked>(sorted));
}

/// The position along the axis that each entry of `sort` comes from.
template <matrix_expression X, std::integral Axis>
auto argsort(const X& x, Axis axis, const sort_options& options = {}) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X>;
    require_ordered<X>();
    const axis_as_rows along(internal_axis("argsort", static_cast<std::int64_t>(axis), x.shape()), x.shape().rank());
    const value sorted = sort_of_rows<T, space, false>(to_value<space>(along.in(x)), options.descending);
    return along.out<X::static_rows, X::static_cols>(
        term<std::int64_t, space, X::tracked>(sorted.sibling(sort_op<T>::positions)));
}

}  // namespace ream::inline REAM_TARGET
