// Inner products and directions, of columns or along an axis.
#pragma once

#include <concepts>
#include <cstdint>

#include "../../detail/base/tensor_axes.hpp"
#include "reductions.hpp"

namespace ream::inline REAM_TARGET {

/// Σ a b along an axis that both have in full, with no conjugation. The other axes broadcast.
template <matrix_expression A, matrix_expression B, std::integral Axis>
requires detail::broadcasting<A, B>
auto dot(const A& a, const B& b, Axis user_axis) {
    using namespace detail;
    using T = total_t<common_t<A, B>>;
    const shape s = a.shape(), t = b.shape();
    const int axis = common_axis("dot", static_cast<std::int64_t>(user_axis), s, t);
    if (extent(s, axis) != extent(t, axis)) fail("dot", "shapes ", s, " and ", t, " differ along the summed axis");
    (void)broadcast_operands("dot", s, t);
    return sum(cast<T>(a) * cast<T>(b), user_axis);
}

/// aᵀ b for columns, with no conjugation.
template <column_vector A, has_extents<A::static_rows, 1> B>
auto dot(const A& a, const B& b) {
    detail::require_columns("dot", a.shape(), b.shape());
    return with_extents<1, 1>(ream::dot(a, b, -2));
}
REAM_REFUSE("ream::dot: a and b must be columns of one length; transpose a row, give an axis, or use matmul",
            (matrix_expression A, matrix_expression B), (!column_vector<A> || !has_extents<B, A::static_rows, 1>),
            void dot(const A&, const B&));

/// x / ‖x‖ along an axis, even where the norm would overflow or underflow. Zeros have no direction, and give NaN.
template <matrix_expression X, std::integral Axis>
auto normalize(const X& x, Axis axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    using entries = term<T, space, X::tracked, X::static_rows, X::static_cols>;
    const axis_set axes = reduced_axes("normalize", x.shape(), axis);
    const entries given(value_as<T, space>(x));
    // A power of two rounds nothing, and no direction depends on it.
    const auto scale = reduce<lanes::maximum_fn, real_t<T>>(fuse<lanes::scale_fn>(stop_gradient(given)), axes);
    const entries scaled(to_value<space>(given * stop_gradient(1 / scale)));
    return scaled / sqrt(squared_norm(scaled, axis));
}

/// The same of columns.
template <column_vector X>
auto normalize(const X& x) {
    detail::require_matrices("normalize", "x", x.shape());
    if (detail::cols(x.shape()) != 1)
        detail::fail("normalize", "x must be columns, but has shape ", x.shape(), "; give an axis");
    return with_extents<X::static_rows, 1>(ream::normalize(x, -2));
}
REAM_REFUSE("ream::normalize: x must be columns; transpose a row, or give an axis", (matrix_expression X),
            !column_vector<X>, void normalize(const X&));

}  // namespace ream::inline REAM_TARGET
