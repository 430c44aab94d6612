// The functions that assemble a result from parts.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <tuple>

#include "../../detail/ops/scatter/op.hpp"

namespace ream::inline REAM_TARGET {

/// Joins a braced list, a range or a tuple of expressions along one of their axes.
template <class Parts, std::integral Axis>
auto concat(const Parts& parts, Axis axis) -> decltype(detail::join("", parts, 0, false)) {
    return detail::join("concat", parts, static_cast<std::int64_t>(axis), false);
}
template <matrix_expression X, std::integral Axis>
auto concat(std::initializer_list<X> parts, Axis axis) {
    return detail::join("concat", parts, static_cast<std::int64_t>(axis), false);
}
template <matrix_expression A, matrix_expression B, std::integral Axis>
auto concat(const A& a, const B& b, Axis axis) {
    return concat(std::tie(a, b), axis);
}

/// Joins expressions of one shape along a new axis, which is `axis` of the result.
template <class Parts, std::integral Axis>
auto stack(const Parts& parts, Axis axis) -> decltype(detail::join("", parts, 0, true)) {
    return detail::join("stack", parts, static_cast<std::int64_t>(axis), true);
}
template <matrix_expression X, std::integral Axis>
auto stack(std::initializer_list<X> parts, Axis axis) {
    return detail::join("stack", parts, static_cast<std::int64_t>(axis), true);
}
template <matrix_expression A, matrix_expression B, std::integral Axis>
auto stack(const A& a, const B& b, Axis axis) {
    return stack(std::tie(a, b), axis);
}

/// Each column of x as a diagonal matrix.
template <matrix_expression X>
auto diag(const X& x) {
    using T = typename X::value_type;
    using space = detail::space_of<X>;
    static_assert(detail::may_equal(X::static_cols, 1), "ream: diag takes columns; diagonal(x) extracts one");
    const shape s = x.shape();
    detail::require_matrices("diag", "x", s);
    if (detail::cols(s) != 1)
        detail::fail("diag", "x must be columns, but has shape ", s, "; diagonal(x) extracts one");
    const shape square = detail::with_matrix(s, detail::rows(s), detail::rows(s));
    const detail::piece entries{detail::value_as<T, space>(x), detail::diagonal_recipe(square).map};
    return detail::term<T, space, X::tracked, X::static_rows, X::static_rows>(
        detail::scatter_value<T, space, X::tracked>(square, {true, false}, {&entries, 1}));
}

}  // namespace ream::inline REAM_TARGET
