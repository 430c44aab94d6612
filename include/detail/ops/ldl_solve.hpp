// Solves with the factors from `ldl`.
#pragma once

#include "ldl/block_diagonal.hpp"
#include "ldl.hpp"
#include "matmul/op.hpp"
#include "solve_triangular/op.hpp"
#include "view/op.hpp"
#include "with_status/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Operands: D and B, then D⁻¹ B.
template <class T>
struct solve_block_diagonal_op : matrix_op<T, true> {
    static constexpr const char* name = "solve_block_diagonal";
    /// A zero pivot gives a zero row, and no failure.
    bool skip_zeros;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::solve_block_diagonal(m[0], m[1], m[2], skip_zeros);
    }
};

template <class T, class D, class B>
[[nodiscard]] auto solve_block_diagonal(const solve_block_diagonal_op<T>& op, const D& d, const B& b) {
    using space = space_of<D, B>;
    constexpr bool tracked = any_tracked<D, B>;
    const shape s = solution_shape(op.caller, "d", d.shape(), b.shape());
    return term<T, space, tracked>(
        make_matrix_node<space, tracked>(op, {value_as<T, space>(d), value_as<T, space>(b)}, {result<T>(s)}));
}

}  // namespace detail

/// The x with a x = b, given `ldl(a)` or its evaluated factors. A singular matrix fails.
template <matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B>
auto ldl_solve(const ldl_result<P, L, D>& factors, const B& b) {
    using namespace detail;
    using T = inexact_t<common_t<P, L, D, B>>;
    using space = space_of<P, L, D, B>;
    constexpr bool tracked = any_tracked<P, L, D, B>;
    using part = term<T, space, tracked>;
    static_assert(may_equal(L::static_rows, B::static_rows), "ream::ldl_solve: b must have the rows of the factors");
    const auto checked = [&](const char* name, const auto& factor) {
        require_square("ldl_solve", name, factor.shape());
        (void)solution_shape("ldl_solve", name, factor.shape(), b.shape());
        return part(value_as<T, space>(factor));
    };
    const part l = checked("l", factors.l), d = checked("d", factors.d), p = checked("p", factors.p);
    constexpr failure_label label{"ldl_solve", "is singular, or its d is not block diagonal"};
    const auto y = substitute(label, "l", l, matmul(transpose(p), part(value_as<T, space>(b))), unit_lower);
    const auto z = solve_block_diagonal(solve_block_diagonal_op<T>{{label}, false}, d, y);
    const value x = to_value<space>(matmul(p, substitute_silently(conj_transpose(l), z, unit_upper)));
    const auto of_l = untracked<std::int32_t, space>(status_value(to_value<space>(y)));
    const auto of_d = untracked<std::int32_t, space>(status_value(to_value<space>(z)));
    return term<T, space, tracked, known_of(L::static_rows, B::static_rows), B::static_cols>(
        with_status<T, space, tracked>(x, to_value<space>(where(of_l != 0, of_l, of_d))));
}

}  // namespace ream::inline REAM_TARGET
