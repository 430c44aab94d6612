// Picks positions along one axis, which differ from place to place on the other axes.
#pragma once

#include <concepts>
#include <cstdint>

#include "../../detail/base/tensor_axes.hpp"
#include "../../detail/ops/take/op.hpp"
#include "../../detail/ops/take_along/op.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {

/// Along the rows, y(i, k) = x(i, indices(i, k)), and so along any axis. The other axes broadcast. Negative indices
/// count from the end, and a matrix with one out of range fails.
template <matrix_expression X, matrix_expression Indices, std::integral Axis>
auto take_along_axis(const X& x, const Indices& indices, Axis user_axis) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X, Indices>;
    constexpr const char* name = "take_along_axis";
    const shape s = x.shape(), picks = indices.shape();
    const int axis = common_axis(name, static_cast<std::int64_t>(user_axis), s, picks);
    const shape others = collapsed(s, only(axis)), other_picks = collapsed(picks, only(axis));
    if (!same_rank_apart_from_batch(s, picks) ||
        (differing_axes(others, other_picks) & long_axes(others) & long_axes(other_picks)) != 0) {
        fail(name, "x ", s, " and the indices ", picks, " must have one rank, and broadcast off the axis");
    }
    const shape whole = with_extent(broadcast(name, others, other_picks), axis, extent(picks, axis));
    if (extent(s, axis) == 0 && whole.size() > 0) fail(name, "shape ", s, " has nothing to take along the axis");

    const axis_as_rows along(axis, whole.rank());
    const auto in_rows = [&](const auto& operand) {
        const auto turned = along.in(operand);
        const std::int64_t count = extent(whole, axis == row_axis ? column_axis : row_axis);
        return to_value<space>(view_of(turned, {{}, with_extent(turned.shape(), row_axis, count)}));
    };
    const failure_label label{name,
                              axis < first_batch_axis
                                  ? "has an index that is out of range"
                                  : "has an index that is out of range, once the axis and the columns trade places"};
    return along.out < Indices::static_rows == 1 ? dynamic : Indices::static_rows,
           Indices::static_cols == 1
               ? dynamic
               : Indices::static_cols >
                     (along_rows<T, space, any_tracked<X, Indices>, false>(
                         label, in_rows(term<T, space, X::tracked>(value_as<T, space>(x))),
                         in_rows(untracked<std::int64_t, space>(signed_indices<space>(indices))), extent(picks, axis)));
}

}  // namespace ream::inline REAM_TARGET
