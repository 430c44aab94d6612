// The recipes for views: how each one derives its layout from the layout of its base.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../../base/index_list.hpp"
#include "../../expr/fuse.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Only a tag, which selects the adjoint for elements of type T.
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

/// Whether two shapes have the same rank, or both have at least two axes. The ranks of their batches may differ.
[[nodiscard]] inline bool same_rank_apart_from_batch(const shape& a, const shape& b) noexcept {
    return std::min(a.rank(), 2) == std::min(b.rank(), 2);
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

/// Takes index i of the axis `dropped`, which the view then lacks.
[[nodiscard]] inline view_recipe index_recipe(const shape& s, int dropped, std::int64_t i) {
    view_recipe recipe{{}, shape_from(s.rank() - 1, [&](int axis) { return extent(s, axis + (axis >= dropped)); })};
    for (int axis = dropped + 1; axis < max_rank; ++axis) recipe.map.driver[axis] = axis - 1;
    recipe.map.driver[dropped] = axis_map::fixed;
    recipe.map.start[dropped] = i;
    return recipe;
}

/// One diagonal of each matrix, as a column. A positive offset is above the main diagonal.
[[nodiscard]] inline view_recipe diagonal_recipe(const shape& s, std::int64_t offset = 0) {
    const std::int64_t inside = std::clamp(offset, -rows(s), cols(s));
    const std::int64_t row = std::max<std::int64_t>(-inside, 0), col = std::max<std::int64_t>(inside, 0);
    view_recipe recipe{{}, with_matrix(s, std::min(rows(s) - row, cols(s) - col), 1)};
    recipe.map.driver[column_axis] = row_axis;
    recipe.map.start[row_axis] = rows(recipe.shape) > 0 ? row : 0;
    recipe.map.start[column_axis] = rows(recipe.shape) > 0 ? col : 0;
    return recipe;
}

/// Two axes trade places, in a view of the given rank.
[[nodiscard]] inline view_recipe exchange_recipe(const shape& s, int a, int b, int rank) {
    axis_map map;
    std::swap(map.driver[a], map.driver[b]);
    return {map, shape_from(rank, [&](int axis) { return extent(s, map.driver[axis]); })};
}

/// Views for a kernel that works on each row of a matrix. `in` swaps the chosen axis with the last one, and `out` swaps
/// the result's axes back.
class axis_as_rows {
public:
    axis_as_rows(int axis, int rank) noexcept : axis_(axis), rank_(rank) {}

    template <class X>
    [[nodiscard]] auto in(const X& x) const {
        return view_of(x, exchange_recipe(x.shape(), axis_, column_axis, std::max(rank_, 2)));
    }
    template <std::int64_t Rows, std::int64_t Cols, class Y>
    [[nodiscard]] auto out(const Y& y) const {
        return view_of<Rows, Cols>(y, exchange_recipe(y.shape(), axis_, column_axis, rank_));
    }

private:
    int axis_, rank_;
};

[[nodiscard]] inline view_recipe transpose_recipe(const char* function, const shape& s) {
    require_matrices(function, "x", s);
    view_recipe recipe{{}, with_matrix(s, cols(s), rows(s))};
    std::swap(recipe.map.driver[column_axis], recipe.map.driver[row_axis]);
    return recipe;
}

/// Whether x is the view that transposes the matrices of `base`.
[[nodiscard]] inline bool is_transpose_of(const value& x, const value& base) {
    const node& n = x.producer();
    if (n.kind() != node_kind::view || n.inputs()[0] != base) return false;
    view_recipe wanted = transpose_recipe("transpose", base.shape());
    wanted.map.normalise(base.shape(), wanted.shape);
    return x.shape() == wanted.shape && n.parameters<axis_map>() == wanted.map;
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

}  // namespace ream::inline REAM_TARGET::detail
