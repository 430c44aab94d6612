// Outer, cross, Kronecker and tensor products.
#pragma once

#include <vector>

#include "matmul/op.hpp"
#include "../../ream/core/take.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

inline void require_columns(const char* function, const shape& a, const shape& b) {
    require_matrices(function, "a", a);
    require_matrices(function, "b", b);
    if (cols(a) != 1 || cols(b) != 1) fail(function, "a and b must be columns, but have shapes ", a, " and ", b);
    (void)common_batch(function, a, b, 1, 1);
}

/// The axes of a shape with some of them moved to the end, in the order listed.
struct axes_moved_last {
    std::vector<std::int64_t> order;
    shape kept, moved;

    axes_moved_last(const char* function, const shape& s, const index_list& last) {
        axis_set listed = 0;
        for (const auto axis : last) {
            const int k = internal_axis(function, axis, s);
            if (contains(listed, k)) fail(function, "axis ", axis, " is given twice, for shape ", s);
            listed |= only(k);
            moved.push_back(s[axis]);
        }
        for (int axis = 0; axis < s.rank(); ++axis) {
            if (contains(listed, s.rank() - 1 - axis)) continue;
            order.push_back(axis);
            kept.push_back(s[axis]);
        }
        order.insert(order.end(), last.begin(), last.end());
    }
};

[[nodiscard]] inline shape joined(shape first, const shape& second) {
    for (const auto length : second) first.push_back(length);
    return first;
}

}  // namespace detail

/// a bᵀ for columns, with no conjugation.
template <matrix_expression A, matrix_expression B>
auto outer(const A& a, const B& b) {
    detail::require_columns("outer", a.shape(), b.shape());
    return a * transpose(b);
}

/// a × b for columns of three.
template <matrix_expression A, matrix_expression B>
auto cross(const A& a, const B& b) {
    using namespace detail;
    using T = common_t<A, B>;
    using space = space_of<A, B>;
    require_columns("cross", a.shape(), b.shape());
    if (rows(a.shape()) != 3 || rows(b.shape()) != 3)
        fail("cross", "a and b must have 3 rows, but have shapes ", a.shape(), " and ", b.shape());
    const term<T, space, any_tracked<A, B>> u(value_as<T, space>(a)), v(value_as<T, space>(b));
    const index_list next{1, 2, 0}, previous{2, 0, 1};
    return take(u, next, -2) * take(v, previous, -2) - take(u, previous, -2) * take(v, next, -2);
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
    return reshape(unsqueeze(unsqueeze(a, -2), -1) * unsqueeze(unsqueeze(b, -2), -4), whole);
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

}  // namespace ream::inline REAM_TARGET
