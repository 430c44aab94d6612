// Inner products and unit vectors, of columns or along an axis.
#pragma once

#include <concepts>
#include <cstdint>

#include "../../detail/base/tensor_axes.hpp"
#include "reductions.hpp"

namespace ream::inline REAM_TARGET {

/// The sum of the products of a and b along an axis, with no conjugation. The other axes broadcast.
/// @param user_axis An axis that has the same extent in a and b. If their ranks differ, it must be counted from the
/// end.
/// @return An expression of the broadcast shape, with extent 1 along the axis.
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

/// The inner product aᵀ b of two columns of shape (…, n, 1), whose batches broadcast. As in NumPy nothing is
/// conjugated, so the Hermitian product is `dot(conj(a), b)`.
/// @return An expression of shape (…, 1, 1).
template <column_vector A, has_extents<A::static_rows, 1> B>
auto dot(const A& a, const B& b) {
    detail::require_columns("dot", a.shape(), b.shape());
    return with_extents<1, 1>(ream::dot(a, b, -2));
}
REAM_REFUSE("ream::dot: a and b must be columns of one length; transpose a row, give an axis, or use matmul",
            (matrix_expression A, matrix_expression B), (!column_vector<A> || !has_extents<B, A::static_rows, 1>),
            void dot(const A&, const B&));

/// The unit vectors x / ‖x‖ along an axis. They are right for any finite vector but zero, even where ‖x‖ overflows or x
/// is subnormal. Integers give `double`.
///
/// A zero vector gives NaN, which does not count as a failure. `where(any(x, axis), normalize(x, axis), 0)` gives zeros
/// instead, with zero derivatives.
/// @return An expression of the shape of x.
template <matrix_expression X, std::integral Axis>
auto normalize(const X& x, Axis axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    using entries = term<T, space, X::tracked, X::static_rows, X::static_cols>;
    const axis_set axes = reduced_axes("normalize", x.shape(), axis);
    const entries given(value_as<T, space>(x));
    // Scaling by a power of two is exact. The result does not depend on the scale, so no gradient need flow through it.
    const auto scale = reduce<lanes::maximum_fn, real_t<T>>(fuse<lanes::scale_fn>(stop_gradient(given)), axes);
    const entries scaled(to_value<space>(given * stop_gradient(1 / scale)));
    return scaled / sqrt(squared_norm(scaled, axis));
}

/// The unit vector x / ‖x‖ of each column of shape (…, n, 1). It is `normalize(x, -2)`.
/// @return An expression of shape (…, n, 1).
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
