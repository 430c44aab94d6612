// Linear systems whose unknowns and equations are tensors. They have no batch axes.
#pragma once

#include "inv/op.hpp"
#include "products.hpp"
#include "solve/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// The extents of the first `count` axes, and of the rest.
[[nodiscard]] inline std::pair<shape, shape> split_shape(const shape& s, std::int64_t count) {
    std::pair<shape, shape> parts;
    for (int axis = 0; axis < s.rank(); ++axis) (axis < count ? parts.first : parts.second).push_back(s[axis]);
    return parts;
}

}  // namespace detail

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
