// The functions that only change how elements are addressed.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "../../detail/ops/reshape/op.hpp"
#include "elementwise.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class X, std::int64_t Rows, std::int64_t Cols>
concept holds_block = Rows >= 0 && Cols >= 0 && (X::static_rows == dynamic || Rows <= X::static_rows) &&
                      (X::static_cols == dynamic || Cols <= X::static_cols);

}  // namespace detail

/// x, with these static extents or with `dynamic` ones. It throws unless x has them.
template <std::int64_t Rows, std::int64_t Cols, has_extents<Rows, Cols> X>
auto with_extents(const X& x) {
    detail::require_extents("with_extents", x.shape(), Rows, Cols);
    const auto& e = x.as_expression();
    using E = std::remove_cvref_t<decltype(e)>;
    return expression<typename E::formula, Rows, Cols, typename E::space_type, E::tracked>(e.operands());
}
REAM_REFUSE_EXPLICIT("ream::with_extents: x has other static extents; use transpose, block or reshape",
                     (std::int64_t Rows, std::int64_t Cols, matrix_expression X), (!has_extents<X, Rows, Cols>),
                     with_extents(const X&));

/// Xᵀ for each matrix.
template <matrix_expression X>
auto transpose(const X& x) {
    return detail::view_of<X::static_cols, X::static_rows>(x, detail::transpose_recipe("transpose", x.shape()));
}

/// Xᴴ for each matrix.
template <matrix_expression X>
auto conj_transpose(const X& x) {
    return detail::view_of<X::static_cols, X::static_rows>(conj(x),
                                                           detail::transpose_recipe("conj_transpose", x.shape()));
}

/// The diagonal of each matrix, as a column.
template <matrix_expression X>
auto diagonal(const X& x) {
    detail::require_matrices("diagonal", "x", x.shape());
    return detail::view_of<detail::static_min(X::static_rows, X::static_cols), 1>(x,
                                                                                  detail::diagonal_recipe(x.shape()));
}

/// The diagonal that lies `offset` above the main one, or below it if negative. Beyond the matrix it is empty.
template <matrix_expression X, std::integral Offset>
auto diagonal(const X& x, Offset offset) {
    detail::require_matrices("diagonal", "x", x.shape());
    return detail::view_of<dynamic, 1>(x, detail::diagonal_recipe(x.shape(), static_cast<std::int64_t>(offset)));
}

/// Of each matrix, the entry in row i and column j, as a 1 x 1 matrix. Negative indices count from the end.
template <matrix_expression X, std::integral Row, std::integral Col>
auto entry(const X& x, Row i, Col j) {
    using namespace detail;
    const shape s = x.shape();
    require_matrices("entry", "x", s);
    view_recipe recipe{{}, with_matrix(s, 1, 1)};
    recipe.map.start[row_axis] = checked_index("entry", static_cast<std::int64_t>(i), s, row_axis);
    recipe.map.start[column_axis] = checked_index("entry", static_cast<std::int64_t>(j), s, column_axis);
    return view_of<1, 1>(x, recipe);
}

/// Of each matrix, the `rows` x `cols` entries that start at (row, col).
template <matrix_expression X>
auto block(const X& x, std::int64_t row, std::int64_t col, std::int64_t rows, std::int64_t cols) {
    const shape s = x.shape();
    detail::require_matrices("block", "x", s);
    if (std::min({row, col, rows, cols}) < 0 || rows > detail::rows(s) - row || cols > detail::cols(s) - col) {
        detail::fail("block", "a block of ", rows, " x ", cols, " at (", row, ", ", col, ") does not fit in shape ", s);
    }
    detail::view_recipe recipe{{}, detail::with_matrix(s, rows, cols)};
    recipe.map.start[detail::row_axis] = rows > 0 ? row : 0;
    recipe.map.start[detail::column_axis] = cols > 0 ? col : 0;
    return detail::view_of(x, recipe);
}

/// The same with static extents.
template <std::int64_t Rows, std::int64_t Cols, matrix_expression X>
requires detail::holds_block<X, Rows, Cols>
auto block(const X& x, std::int64_t row, std::int64_t col) {
    return with_extents<Rows, Cols>(block(x, row, col, Rows, Cols));
}
REAM_REFUSE_EXPLICIT(
    "ream::block: the block is larger than x, or an extent is negative; give its rows, then its columns",
    (std::int64_t Rows, std::int64_t Cols, matrix_expression X), (!detail::holds_block<X, Rows, Cols>),
    block(const X&, std::int64_t, std::int64_t));

/// Python's x[start:stop:step] along one axis.
template <matrix_expression X, std::integral Axis>
auto slice(const X& x, Axis axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1) {
    return detail::view_of(x, detail::python_slice(x.shape(), static_cast<std::int64_t>(axis), start, stop, step));
}

/// Position i of an axis, which is dropped.
template <matrix_expression X, std::integral Axis, std::integral Index>
auto index(const X& x, Axis axis, Index i) {
    const shape s = x.shape();
    const int dropped = detail::internal_axis("index", static_cast<std::int64_t>(axis), s);
    const auto position = detail::checked_index("index", static_cast<std::int64_t>(i), s, dropped);
    return detail::view_of(x, detail::index_recipe(s, dropped, position));
}

/// Adds an axis of extent 1, which is `axis` of the result.
template <matrix_expression X, std::integral Axis>
auto unsqueeze(const X& x, Axis axis) {
    const shape s = x.shape();
    const int position = detail::internal_axis("unsqueeze", static_cast<std::int64_t>(axis), s.rank() + 1, s);
    return detail::view_of(x, detail::insert_axes(s, position, 1));
}

/// Drops an axis of extent 1.
template <matrix_expression X, std::integral Axis>
auto squeeze(const X& x, Axis axis) {
    const shape s = x.shape();
    const int dropped = detail::internal_axis("squeeze", static_cast<std::int64_t>(axis), s);
    if (detail::extent(s, dropped) != 1)
        detail::fail("squeeze", "axis ", static_cast<std::int64_t>(axis), " of shape ", s, " must have extent 1");
    return detail::view_of(x, detail::index_recipe(s, dropped, 0));
}

/// Reverses the order along one axis.
template <matrix_expression X, std::integral Axis>
auto flip(const X& x, Axis user_axis) {
    const shape s = x.shape();
    const int axis = detail::internal_axis("flip", static_cast<std::int64_t>(user_axis), s);
    const std::int64_t n = detail::extent(s, axis);
    return detail::view_of<X::static_rows, X::static_cols>(x, detail::slice_recipe(s, axis, n - 1, n, -1));
}

/// (…, n) as (…, n, 1).
template <matrix_expression X>
auto as_vectors(const X& x) {
    if (x.shape().rank() == 0) detail::fail("as_vectors", "x has rank 0; as_scalars(x) makes it a 1 x 1 matrix");
    return detail::view_of<X::static_cols, 1>(x, detail::insert_axes(x.shape(), 0, 1));
}

/// (…) as (…, 1, 1).
template <matrix_expression X>
auto as_scalars(const X& x) {
    return detail::view_of<1, 1>(x, detail::insert_axes(x.shape(), 0, 2));
}

/// Axis i of the result is axis `order[i]` of x.
template <matrix_expression X>
auto permute(const X& x, const index_list& order) {
    return detail::view_of(x, detail::permute_recipe(x.shape(), order));
}

/// x repeated along its axes of extent 1, and along new leading ones, without a copy.
template <matrix_expression X>
auto broadcast_to(const X& x, const shape& extents) {
    if (detail::broadcast("broadcast_to", x.shape(), extents) != extents) {
        detail::fail("broadcast_to", "shape ", x.shape(), " does not broadcast to ", extents);
    }
    return detail::view_of(x, {{}, extents});
}

/// The value of x, through which no gradient flows.
template <matrix_expression X>
auto stop_gradient(const X& x) {
    using T = typename X::value_type;
    using space = detail::space_of<X>;
    return detail::term<T, space, false, X::static_rows, X::static_cols>(
        detail::make_constant(detail::value_as<T, space>(x)));
}

/// The same elements in row-major order, under another shape.
template <matrix_expression X>
auto reshape(const X& x, const shape& extents) {
    using T = typename X::value_type;
    using space = detail::space_of<X>;
    const detail::value input = detail::value_as<T, space>(x);
    if (input.shape().size() != extents.size()) {
        detail::fail("reshape", "shapes ", input.shape(), " and ", extents, " hold different numbers of elements");
    }
    return detail::term<T, space, X::tracked>(detail::reshape_value<T, space, X::tracked>(input, extents));
}

}  // namespace ream::inline REAM_TARGET
