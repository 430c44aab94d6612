// The functions that only change how elements are addressed.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../base/index_list.hpp"
#include "../../../ream/core/elementwise.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct view_op;

/// A view, before it is attached to its base.
struct view_recipe {
    axis_map map;
    ream::shape shape;
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value view_value(const value& base, const view_recipe& recipe) {
    return make_view(base, recipe.map, recipe.shape, rule_of < view_op<T>, Space, Tracked && is_inexact < T >> ());
}

template <std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class X>
[[nodiscard]] auto view_of(const X& x, const view_recipe& recipe) {
    using T = typename X::value_type;
    using formula = typename std::remove_cvref_t<decltype(x.as_expression())>::formula;
    // A view of a literal still belongs to no space.
    using space = std::conditional_t<is_leaf<formula>, typename X::space_type, space_of<X>>;
    return term<T, space, X::tracked, Rows, Cols>(view_value<T, space, X::tracked>(value_as<T, space>(x), recipe));
}

/// Inserts `count` axes of extent 1, the last of which becomes axis `position`.
[[nodiscard]] inline view_recipe insert_axes(const shape& s, int position, int count) {
    view_recipe recipe{
        {}, shape_from(s.rank() + count, [&](int axis) {
            return axis < position ? extent(s, axis) : axis < position + count ? 1 : extent(s, axis - count);
        })};
    for (int axis = position; axis < max_rank; ++axis) {
        recipe.map.driver[axis] = axis < s.rank() ? axis + count : axis_map::fixed;
    }
    return recipe;
}

[[nodiscard]] inline view_recipe slice_recipe(const shape& s, int axis, std::int64_t start, std::int64_t length,
                                              std::int64_t step = 1) {
    view_recipe recipe{{}, with_extent(s, axis, length)};
    recipe.map.start[axis] = length > 0 ? start : 0;
    recipe.map.step[axis] = length > 1 ? step : 1;
    return recipe;
}

[[nodiscard]] inline std::int64_t checked_index(const char* function, std::int64_t i, const shape& s, int axis) {
    const auto length = extent(s, axis);
    if (i < -length || i >= length) {
        fail(function, "index ", i, " is out of range for axis ", s.rank() - 1 - axis, " of shape ", s);
    }
    return i < 0 ? i + length : i;
}

[[nodiscard]] inline view_recipe index_recipe(const shape& s, int dropped, std::int64_t i) {
    view_recipe recipe{{}, shape_from(s.rank() - 1, [&](int axis) { return extent(s, axis + (axis >= dropped)); })};
    for (int axis = dropped + 1; axis < max_rank; ++axis) recipe.map.driver[axis] = axis - 1;
    recipe.map.driver[dropped] = axis_map::fixed;
    recipe.map.start[dropped] = i;
    return recipe;
}

[[nodiscard]] inline view_recipe diagonal_recipe(const shape& s) {
    view_recipe recipe{{}, with_matrix(s, std::min(rows(s), cols(s)), 1)};
    recipe.map.driver[column_axis] = row_axis;
    return recipe;
}

[[nodiscard]] inline view_recipe transpose_recipe(const char* function, const shape& s) {
    require_matrices(function, "x", s);
    view_recipe recipe{{}, with_matrix(s, cols(s), rows(s))};
    std::swap(recipe.map.driver[column_axis], recipe.map.driver[row_axis]);
    return recipe;
}

[[nodiscard]] inline view_recipe python_slice(const shape& s, std::int64_t user_axis, std::int64_t start,
                                              std::int64_t stop, std::int64_t step) {
    const int axis = internal_axis("slice", user_axis, s);
    if (step == 0) fail("slice", "the step must not be 0");
    const std::int64_t length = extent(s, axis), lowest = step > 0 ? 0 : -1;
    const auto place = [&](std::int64_t i) { return std::clamp(i < 0 ? i + length : i, lowest, length + lowest); };
    const std::int64_t span = place(stop) - place(start);
    const bool empty = span == 0 || (span > 0) != (step > 0);
    return slice_recipe(s, axis, place(start), empty ? 0 : (span - (step > 0 ? 1 : -1)) / step + 1, step);
}

[[nodiscard]] inline view_recipe permute_recipe(const shape& s, const index_list& order) {
    if (order.size() != s.rank()) fail("permute", order.size(), " axes were given for shape ", s);
    view_recipe recipe;
    axis_set seen = 0;
    for (int i = 0; i < s.rank(); ++i) {
        const int axis = internal_axis("permute", order[i], s);
        if (contains(seen, axis)) fail("permute", "axis ", order[i], " is given twice, for shape ", s);
        seen |= only(axis);
        recipe.map.driver[axis] = s.rank() - 1 - i;
        recipe.shape.push_back(extent(s, axis));
    }
    return recipe;
}

}  // namespace detail

template <matrix_expression X>
auto transpose(const X& x) {
    return detail::view_of<X::static_cols, X::static_rows>(x, detail::transpose_recipe("transpose", x.shape()));
}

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

}  // namespace ream::inline REAM_TARGET
