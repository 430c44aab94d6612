// Picks positions along one axis, with separate indices for each row, column or matrix.
#pragma once

#include <concepts>
#include <cstdint>

#include "../../detail/base/tensor_axes.hpp"
#include "../../detail/ops/take/op.hpp"
#include "../../detail/ops/take_along/op.hpp"
#include "../../detail/ops/with_status/op.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {

/// Picks the entries of x that `indices` names along an axis, as NumPy's `take_along_axis` does. Along the last axis,
/// y(i, k) = x(i, indices(i, k)), and likewise along any other. Negative indices count from the end.
///
/// A matrix with an index out of range fails, with status −5. Under `on_failure::nan` only the entry with the bad index
/// is NaN, or the largest value of an integer type. In the gradient, the whole row or column that holds that entry is
/// NaN. Along a batch axis the result has no `status`, and `linalg_error` counts the matrices as if that axis and the
/// columns had traded places.
/// @param indices An integer array or expression. It has the rank of x, except that their batches may differ in rank.
/// All axes but the given one broadcast against those of x.
/// @param user_axis The axis. If the two ranks differ, it must be counted from the end.
/// @return An expression of the broadcast shape, with the extent of `indices` along the axis.
template <matrix_expression X, matrix_expression Indices, std::integral Axis>
auto take_along_axis(const X& x, const Indices& indices, Axis user_axis) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X, Indices>;
    constexpr bool tracked = any_tracked<X, Indices>;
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
    // Along a batch axis the kernel's matrices are not the user's, and neither are its statuses.
    const bool keeps_matrices = axis < first_batch_axis;
    const failure_label label{
        name, keeps_matrices ? "has an index that is out of range"
                             : "has an index that is out of range, once the axis and the columns trade places"};
    const auto taken = along_rows<T, space, tracked, false>(
        label, in_rows(term<T, space, tracked>(value_as<T, space>(x))),
        in_rows(untracked<std::int64_t, space>(signed_indices<space>(indices))), extent(picks, axis));
    value y = to_value<space>(along.out<dynamic, dynamic>(taken));
    if (keeps_matrices) y = with_status<T, space, (tracked && is_inexact<T>)>(y, status_value(to_value<space>(taken)));
    return term<T, space, tracked>(y);
}

}  // namespace ream::inline REAM_TARGET
