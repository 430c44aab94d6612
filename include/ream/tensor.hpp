// Outer, cross, Kronecker and tensor products, and linear systems whose unknowns are tensors. An overview is in
// docs/reference/tensor.md.
// `outer`, `cross` and `kron` map over the batch. `tensordot`, `tensorsolve` and `tensorinv` have no batch: they treat
// the whole array as one tensor, and convert integers to `double`.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <vector>

#include "../detail/base/tensor_axes.hpp"
#include "lu.hpp"

namespace ream::inline REAM_TARGET {

// Other functions refuse to compile with wrong static extents. `outer` and `cross` compile and then throw, because
// programs rely on that.

/// The outer product a bᵀ of two columns, with no conjugation.
/// @param a Of shape (…, m, 1).
/// @param b Of shape (…, n, 1).
/// @return An expression of shape (…, m, n).
/// @throws shape_error If `a` or `b` is not a column, even if its extents are static.
template <matrix_expression A, matrix_expression B>
auto outer(const A& a, const B& b) {
    detail::require_columns("outer", a.shape(), b.shape());
    if constexpr (column_vector<A> && column_vector<B>) {
        return a * transpose(b);
    } else {
        return with_extents<dynamic, dynamic>(a) * with_extents<dynamic, dynamic>(transpose(b));
    }
}

/// The cross product a × b along one axis. The other axes broadcast.
/// @param a,b The operands, which must both have extent 3 along the axis.
/// @param axis If the operands differ in their number of axes, this must be negative, to count from the end.
/// @return An expression with the broadcast shape of `a` and `b`.
template <matrix_expression A, matrix_expression B, std::integral Axis>
auto cross(const A& a, const B& b, Axis axis) {
    using namespace detail;
    using T = common_t<A, B>;
    using space = space_of<A, B>;
    const shape s = a.shape(), t = b.shape();
    if (const int k = common_axis("cross", static_cast<std::int64_t>(axis), s, t);
        extent(s, k) != 3 || extent(t, k) != 3)
        fail("cross", "a and b must have extent 3 along the axis, but have shapes ", s, " and ", t);
    (void)broadcast_operands("cross", s, t);
    const term<T, space, any_tracked<A, B>> u(value_as<T, space>(a)), v(value_as<T, space>(b));
    const index_list next{1, 2, 0}, previous{2, 0, 1};
    return take(u, next, axis) * take(v, previous, axis) - take(u, previous, axis) * take(v, next, axis);
}

/// The cross product a × b of two columns of three.
/// @return An expression of shape (…, 3, 1).
/// @throws shape_error Unless `a` and `b` have shape (…, 3, 1), even if their extents are static.
template <matrix_expression A, matrix_expression B>
auto cross(const A& a, const B& b) {
    using namespace detail;
    require_columns("cross", a.shape(), b.shape());
    if (rows(a.shape()) != 3 || rows(b.shape()) != 3)
        fail("cross", "a and b must have 3 rows, but have shapes ", a.shape(), " and ", b.shape());
    constexpr bool may_fit = has_extents<A, 3, 1> && has_extents<B, 3, 1>;
    return with_extents<(may_fit ? known_of(A::static_rows, B::static_rows) : dynamic),
                        (may_fit ? known_of(A::static_cols, B::static_cols) : dynamic)>(ream::cross(a, b, -2));
}

/// The Kronecker product of each pair of matrices.
/// @param a Of shape (…, m, n).
/// @param b Of shape (…, p, q).
/// @return An expression of shape (…, m p, n q).
/// @throws shape_error If the batch has more than 4 axes.
template <matrix_expression A, matrix_expression B>
auto kron(const A& a, const B& b) {
    using namespace detail;
    const shape s = a.shape(), t = b.shape();
    require_matrices("kron", "a", s);
    require_matrices("kron", "b", t);
    const shape whole = common_batch("kron", s, t, shape{rows(s), rows(t)}.size(), shape{cols(s), cols(t)}.size());
    if (whole.rank() + 2 > max_rank) fail("kron", "the batch of ", s, " and ", t, " has more than 4 axes");
    return with_extents<static_product(A::static_rows, B::static_rows), static_product(A::static_cols, B::static_cols)>(
        reshape(unsqueeze(unsqueeze(a, -2), -1) * unsqueeze(unsqueeze(b, -2), -4), whole));
}

/// Contracts two tensors: it sums their products over pairs of axes. Axis `a_axes[i]` of `a` is paired with axis
/// `b_axes[i]` of `b`, and a negative axis counts from the end.
/// @return An expression with the remaining axes of `a`, followed by those of `b`.
/// @throws shape_error If the paired axes differ in number or extent, or if an axis is repeated or out of range.
template <matrix_expression A, matrix_expression B>
auto tensordot(const A& a, const B& b, const index_list& a_axes, const index_list& b_axes) {
    const detail::axes_moved_last left("tensordot", a.shape(), a_axes), right("tensordot", b.shape(), b_axes);
    if (left.moved != right.moved) {
        detail::fail("tensordot", "the summed axes of ", a.shape(), " and ", b.shape(), " have extents ", left.moved,
                     " and ", right.moved);
    }
    const auto rows = reshape(permute(a, left.order), shape{left.kept.size(), left.moved.size()});
    const auto cols = reshape(permute(b, right.order), shape{right.kept.size(), right.moved.size()});
    return reshape(matmul(rows, transpose(cols)), detail::joined(left.kept, right.kept));
}

/// Contracts the last `count` axes of `a` with the first `count` axes of `b`, in order.
/// @return An expression with the remaining axes of `a`, followed by those of `b`.
/// @throws shape_error If `count` is negative or more than an operand's number of axes, or if the paired extents
/// differ.
template <matrix_expression A, matrix_expression B>
auto tensordot(const A& a, const B& b, std::int64_t count = 2) {
    if (count < 0 || count > std::min(a.shape().rank(), b.shape().rank())) {
        detail::fail("tensordot", "shapes ", a.shape(), " and ", b.shape(), " have no ", count, " axes to sum over");
    }
    std::vector<std::int64_t> last, first;
    for (std::int64_t i = 0; i < count; ++i) {
        last.push_back(i - count);
        first.push_back(i);
    }
    return tensordot(a, b, last, first);
}

/// Solves a linear system whose unknown is a tensor: it finds the x for which contracting `a` with all the axes of x
/// gives `b`. It fails as `solve` does, but the result has no `status`.
/// @param a The coefficients. Its leading axes must have exactly the shape of `b`.
/// @param b The right-hand side.
/// @param axes Axes of `a` that are first moved to its end, in the order listed.
/// @return An expression with the remaining axes of `a`. So shapes (2, 3, 6) and (2, 3) give shape (6).
/// @throws shape_error If there are not as many equations as unknowns, or if an axis is negative, repeated or out of
/// range.
template <matrix_expression A, matrix_expression B>
auto tensorsolve(const A& a, const B& b, const index_list& axes = {}) {
    using namespace detail;
    for (const auto axis : axes) {
        if (axis < 0) fail("tensorsolve", "axis ", axis, " is negative");
    }
    const axes_moved_last arranged("tensorsolve", a.shape(), axes);
    const auto [equations, unknowns] = split_shape(joined(arranged.kept, arranged.moved), b.shape().rank());
    if (equations != b.shape()) {
        fail("tensorsolve", "b must have shape ", equations, " to match a ", a.shape(), ", but has shape ", b.shape());
    }
    const std::int64_t n = equations.size();
    if (unknowns.size() != n) {
        fail("tensorsolve", "a ", a.shape(), " and b ", b.shape(), " make ", n, " equations in ", unknowns.size(),
             " unknowns");
    }
    const auto matrix = reshape(permute(a, arranged.order), shape{n, n});
    return reshape(solve_as({"tensorsolve", "is singular"}, matrix, reshape(b, shape{n, 1})), unknowns);
}

/// The inverse of a tensor under contraction, so that `tensordot(tensorinv(a, ind), a, ind)` is an identity. It inverts
/// `a` as a matrix whose rows are its first `ind` axes, and fails as `inv` does, but the result has no `status`.
/// @return An expression with the axes of `a` from `ind` on, followed by its first `ind` axes. So shape (4, 6, 8, 3)
/// gives shape (8, 3, 4, 6).
/// @throws shape_error Unless `ind` is from 1 to the number of axes, and the two groups of axes have as many elements.
template <matrix_expression A>
auto tensorinv(const A& a, std::int64_t ind = 2) {
    using namespace detail;
    if (ind <= 0 || ind > a.shape().rank())
        fail("tensorinv", "ind must be from 1 to the rank of ", a.shape(), ", but is ", ind);
    const auto [first, rest] = split_shape(a.shape(), ind);
    if (first.size() != rest.size()) fail("tensorinv", "the axes ", first, " and ", rest, " of a differ in size");
    return reshape(invert_as({"tensorinv", "is singular"}, reshape(a, shape{first.size(), first.size()})),
                   joined(rest, first));
}

}  // namespace ream::inline REAM_TARGET
