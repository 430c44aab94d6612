// Sorts the entries along an axis. The sort is stable, so entries that tie keep their order, and NaN comes last. The
// entries must not be complex.
#pragma once

#include <concepts>
#include <cstdint>

#include "../../detail/ops/sort/op.hpp"
#include "views.hpp"

namespace ream {

/// The options of `sort` and `argsort`, as in `sort(x, -1, {.descending = true})`.
struct sort_options {
    /// Puts the largest entry first. Ties still keep their order, and NaN is still last.
    bool descending = false;
};

}  // namespace ream

namespace ream::inline REAM_TARGET {

/// The entries of x in ascending order along an axis. Entries that tie share their cotangents evenly, as in `max`.
/// @return An expression of the shape of x.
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

/// The position along the axis that each entry of `sort(x, axis, options)` comes from.
/// @return An expression of `std::int64_t`, of the shape of x.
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
