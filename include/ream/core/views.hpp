// Functions that select or rearrange elements by changing only how they are addressed, such as transposes and slices.
// Each gives an expression, which can be read but not assigned to. Those that speak of matrices, rows or columns need x
// of rank 2 or more, whose shape is written (…, m, n).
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

/// x with the given static extents in its type, as in `with_extents<3, 3>(x)`. Either may be `dynamic`.
/// @return An expression with the shape and the values of x.
/// @throws shape_error if the matrices of x have other extents.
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

/// The transpose of each matrix.
/// @return An expression of shape (…, n, m).
template <matrix_expression X>
auto transpose(const X& x) {
    return detail::view_of<X::static_cols, X::static_rows>(x, detail::transpose_recipe("transpose", x.shape()));
}

/// The conjugate transpose of each matrix.
/// @return An expression of shape (…, n, m).
template <matrix_expression X>
auto conj_transpose(const X& x) {
    return detail::view_of<X::static_cols, X::static_rows>(conj(x),
                                                           detail::transpose_recipe("conj_transpose", x.shape()));
}

/// The main diagonal of each matrix, as a column. `diag` does the reverse.
/// @return An expression of shape (…, min(m, n), 1).
template <matrix_expression X>
auto diagonal(const X& x) {
    detail::require_matrices("diagonal", "x", x.shape());
    return detail::view_of<detail::static_min(X::static_rows, X::static_cols), 1>(x,
                                                                                  detail::diagonal_recipe(x.shape()));
}

/// The diagonal that lies `offset` places above the main one, or below it if `offset` is negative.
/// @return An expression of shape (…, k, 1), where k is the length of that diagonal, and 0 if it is outside the matrix.
template <matrix_expression X, std::integral Offset>
auto diagonal(const X& x, Offset offset) {
    detail::require_matrices("diagonal", "x", x.shape());
    return detail::view_of<dynamic, 1>(x, detail::diagonal_recipe(x.shape(), static_cast<std::int64_t>(offset)));
}

/// The entry in row i and column j of each matrix. Negative indices count from the end.
/// @return An expression of shape (…, 1, 1).
/// @throws shape_error if an index is out of range.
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

/// The block of each matrix whose top left entry is at (`row`, `col`).
/// @return An expression of shape (…, `rows`, `cols`).
/// @throws shape_error if an argument is negative, or the block does not fit in the matrix.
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

/// A block of each matrix with static extents, as in `block<3, 3>(x, row, col)`.
/// @return An expression of shape (…, `Rows`, `Cols`).
/// @throws shape_error if `row` or `col` is negative, or the block does not fit in the matrix.
template <std::int64_t Rows, std::int64_t Cols, matrix_expression X>
requires detail::holds_block<X, Rows, Cols>
auto block(const X& x, std::int64_t row, std::int64_t col) {
    return with_extents<Rows, Cols>(block(x, row, col, Rows, Cols));
}
REAM_REFUSE_EXPLICIT(
    "ream::block: the block is larger than x, or an extent is negative; give its rows, then its columns",
    (std::int64_t Rows, std::int64_t Cols, matrix_expression X), (!detail::holds_block<X, Rows, Cols>),
    block(const X&, std::int64_t, std::int64_t));

/// The positions `start:stop:step` of one axis, as in Python. `stop` is excluded, negative positions count from the
/// end, and positions beyond either end are clamped. So `slice(x, 0, -1, -n - 1, -1)` reverses a first axis of extent
/// n.
/// @return An expression of the shape of x, except along the axis.
/// @throws shape_error if `step` is 0.
template <matrix_expression X, std::integral Axis>
auto slice(const X& x, Axis axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1) {
    return detail::view_of(x, detail::python_slice(x.shape(), static_cast<std::int64_t>(axis), start, stop, step));
}

/// Position i of an axis. A negative i counts from the end.
/// @return An expression of the shape of x without that axis.
/// @throws shape_error if i is out of range.
template <matrix_expression X, std::integral Axis, std::integral Index>
auto index(const X& x, Axis axis, Index i) {
    const shape s = x.shape();
    const int dropped = detail::internal_axis("index", static_cast<std::int64_t>(axis), s);
    const auto position = detail::checked_index("index", static_cast<std::int64_t>(i), s, dropped);
    return detail::view_of(x, detail::index_recipe(s, dropped, position));
}

/// Inserts an axis of extent 1. `axis` is its position in the result, so −1 appends it.
/// @return An expression with one more axis than x.
template <matrix_expression X, std::integral Axis>
auto unsqueeze(const X& x, Axis axis) {
    const shape s = x.shape();
    const int position = detail::internal_axis("unsqueeze", static_cast<std::int64_t>(axis), s.rank() + 1, s);
    return detail::view_of(x, detail::insert_axes(s, position, 1));
}

/// Drops an axis of extent 1.
/// @return An expression of the shape of x without that axis.
/// @throws shape_error if the axis has another extent.
template <matrix_expression X, std::integral Axis>
auto squeeze(const X& x, Axis axis) {
    const shape s = x.shape();
    const int dropped = detail::internal_axis("squeeze", static_cast<std::int64_t>(axis), s);
    if (detail::extent(s, dropped) != 1)
        detail::fail("squeeze", "axis ", static_cast<std::int64_t>(axis), " of shape ", s, " must have extent 1");
    return detail::view_of(x, detail::index_recipe(s, dropped, 0));
}

/// Reverses the order of the entries along one axis.
/// @return An expression of the shape of x.
template <matrix_expression X, std::integral Axis>
auto flip(const X& x, Axis user_axis) {
    const shape s = x.shape();
    const int axis = detail::internal_axis("flip", static_cast<std::int64_t>(user_axis), s);
    const std::int64_t n = detail::extent(s, axis);
    return detail::view_of<X::static_rows, X::static_cols>(x, detail::slice_recipe(s, axis, n - 1, n, -1));
}

/// Makes the last axis of x a column, so that shape (…, n) becomes a batch of vectors.
/// @return An expression of shape (…, n, 1).
/// @throws shape_error if x has rank 0.
template <matrix_expression X>
auto as_vectors(const X& x) {
    if (x.shape().rank() == 0) detail::fail("as_vectors", "x has rank 0; as_scalars(x) makes it a 1 x 1 matrix");
    return detail::view_of<X::static_cols, 1>(x, detail::insert_axes(x.shape(), 0, 1));
}

/// Makes each element of x a 1 × 1 matrix, so that all the axes of x become the batch.
/// @return An expression of shape (…, 1, 1) for x of shape (…).
template <matrix_expression X>
auto as_scalars(const X& x) {
    return detail::view_of<1, 1>(x, detail::insert_axes(x.shape(), 0, 2));
}

/// Reorders the axes, as NumPy's `transpose` does.
/// @return An expression whose axis i is axis `order[i]` of x.
/// @throws shape_error unless `order` names each axis of x once.
template <matrix_expression X>
auto permute(const X& x, const index_list& order) {
    return detail::view_of(x, detail::permute_recipe(x.shape(), order));
}

/// Repeats x along its axes of extent 1, and along new leading axes, without a copy.
/// @return An expression of shape `extents`.
/// @throws shape_error if x does not broadcast to that shape.
template <matrix_expression X>
auto broadcast_to(const X& x, const shape& extents) {
    if (detail::broadcast("broadcast_to", x.shape(), extents) != extents) {
        detail::fail("broadcast_to", "shape ", x.shape(), " does not broadcast to ", extents);
    }
    return detail::view_of(x, {{}, extents});
}

/// The value of x, as a constant through which no gradient flows.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto stop_gradient(const X& x) {
    using T = typename X::value_type;
    using space = detail::space_of<X>;
    return detail::term<T, space, false, X::static_rows, X::static_cols>(
        detail::make_constant(detail::value_as<T, space>(x)));
}

/// The elements of x, taken in row-major order, under another shape. Every extent must be given: −1 does not stand for
/// the rest, as it does in NumPy.
/// @return An expression of shape `extents`.
/// @throws shape_error if the two shapes hold different numbers of elements.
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
