// The factorisation of Hermitian indefinite matrices, and solves with it.
#pragma once

#include <cstdint>
#include <tuple>

#include "../detail/ops/ldl/adjoint.hpp"
#include "../detail/ops/ldl/lapack.hpp"
#include "../detail/ops/ldl/solve_adjoint.hpp"
#include "cholesky.hpp"

namespace ream {

/// a = p l d lᴴ pᵀ.
template <class P, class L, class D>
struct ldl_result {
    P p;
    L l;
    D d;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(p, l, d); }
};

inline namespace REAM_TARGET {

/// A = P L D Lᴴ Pᵀ, with P a permutation, L unit lower triangular, and D Hermitian with 1 x 1 and 2 x 2 blocks.
/// Reads the lower triangle of a, and the real part of its diagonal. A singular matrix has factors too.
template <square_matrix A>
auto ldl(const A& a) {
    using T = detail::inexact_t<typename A::value_type>;
    using space = detail::space_of<A>;
    constexpr auto n = detail::known_of(A::static_rows, A::static_cols);
    using op = detail::ldl_op<T>;
    using factor = detail::term<T, space, A::tracked, n, n>;
    detail::require_square("ldl", "a", a.shape());
    const auto square = detail::result<T>(a.shape());
    const detail::value p = detail::make_matrix_node<space, A::tracked>(
        op{{{"ldl", "has factors that overflow"}}}, {detail::value_as<T, space>(a)}, {square, square, square});
    return ldl_result<factor, factor, factor>{factor(p), factor(p.sibling(op::l)), factor(p.sibling(op::d))};
}
REAM_REFUSE_UNLESS_SQUARE(ldl);

/// The x with a x = b, given `ldl(a)` or its evaluated factors. A singular matrix fails.
template <matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B>
requires detail::square_system<L, B>
auto ldl_solve(const ldl_result<P, L, D>& factors, const B& b) {
    using namespace detail;
    using T = inexact_t<common_t<P, L, D, B>>;
    using space = space_of<P, L, D, B>;
    constexpr bool tracked = any_tracked<P, L, D, B>;
    using part = term<T, space, tracked>;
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
    return term<T, space, tracked, known_of(L::static_rows, B::static_rows), B::static_cols>(
        with_status<T, space, tracked>(x, first_failure<space>(y, z)));
}
REAM_REFUSE("ream::ldl_solve: b must have the rows of the factors; transpose it",
            (matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B),
            (!detail::square_system<L, B>), void ldl_solve(const ldl_result<P, L, D>&, const B&));

}  // namespace REAM_TARGET
}  // namespace ream
