// Outer, cross, Kronecker and tensor products, and linear systems whose unknowns are tensors.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <vector>

#include "../detail/base/tensor_axes.hpp"
#include "lu.hpp"

namespace ream::inline REAM_TARGET {

// Unlike other functions, `outer` and `cross` take wrong static extents too, and throw: programs rely on that.

/// a bᵀ for columns, with no conjugation.
template <matrix_expression A, matrix_expression B>
auto outer(const A& a, const B& b) {
    detail::require_columns("outer", a.shape(), b.shape());
    if constexpr (column_vector<A> && column_vector<B>) {
        return a * transpose(b);
    } else {
        return with_extents<dynamic, dynamic>(a) * with_extents<dynamic, dynamic>(transpose(b));
    }
}

/// a × b along an axis that has extent 3 in both. The other axes broadcast.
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

/// a × b for columns of three.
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

/// The Kronecker product of each pair of matrices. The batch may have up to 4 axes.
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

/// Sums the products over pairs of axes. The result has the other axes of a, then those of b.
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

/// Over the last `count` axes of a and the first `count` of b.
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

/// The x with tensordot(a, x, rank of x) = b, once the listed axes of a have moved to its end.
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

/// The inverse under tensordot over the first `ind` axes of a. Its shape is a's other axes, then those.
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
