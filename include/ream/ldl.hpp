// The factorisation of Hermitian indefinite and complex symmetric matrices, and solves with it.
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

struct as_symmetric_t {
    REAM_PER_TARGET explicit as_symmetric_t() = default;
};
/// Tells `ldl` that A = Aᵀ, even if it is complex.
inline constexpr as_symmetric_t as_symmetric{};

/// a = p l d lᵀ pᵀ. It is a type of its own, so that `ldl_solve` cannot take it for Hermitian factors.
template <class P, class L, class D>
struct symmetric_ldl_result {
    P p;
    L l;
    D d;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(p, l, d); }
};
template <class P, class L, class D>
symmetric_ldl_result(P, L, D) -> symmetric_ldl_result<P, L, D>;

inline namespace REAM_TARGET {
namespace detail {

template <template <class...> class Result, bool Hermitian, class A>
[[nodiscard]] auto factor_ldl(const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    using op = ldl_op<T, Hermitian || is_real<T>>;
    using factor = term<T, space, A::tracked, n, n>;
    require_square("ldl", "a", a.shape());
    const auto square = result<T>(a.shape());
    const value p = make_matrix_node<space, A::tracked>(op{{{"ldl", "has factors that overflow"}}},
                                                        {value_as<T, space>(a)}, {square, square, square});
    return Result<factor, factor, factor>{factor(p), factor(p.sibling(op::l)), factor(p.sibling(op::d))};
}

template <bool Hermitian, template <class...> class Result, class P, class L, class D, class B>
[[nodiscard]] auto solve_with_ldl(const Result<P, L, D>& factors, const B& b) {
    using T = inexact_t<common_t<P, L, D, B>>;
    using space = space_of<P, L, D, B>;
    constexpr bool tracked = any_tracked<P, L, D, B>;
    const auto checked = [&](const char* name, const auto& factor) {
        require_square("ldl_solve", name, factor.shape());
        (void)solution_shape("ldl_solve", name, factor.shape(), b.shape());
        return value_as<T, space>(factor);
    };
    const value l = checked("l", factors.l), d = checked("d", factors.d), p = checked("p", factors.p);
    return term<T, space, tracked, known_of(L::static_rows, B::static_rows), B::static_cols>(
        solve_by_ldl < T, Hermitian || is_real<T>, space, tracked > (p, l, d, value_as<T, space>(b)));
}

}  // namespace detail

/// A = P L D Lᴴ Pᵀ, with P a permutation, L unit lower triangular, and D Hermitian with 1 x 1 and 2 x 2 blocks.
/// Reads the lower triangle of a, and the real part of its diagonal. A singular matrix has factors too.
template <square_matrix A>
auto ldl(const A& a) {
    return detail::factor_ldl<ldl_result, true>(a);
}
REAM_REFUSE_UNLESS_SQUARE(ldl);

/// A = P L D Lᵀ Pᵀ with a symmetric D, for A = Aᵀ. Reads the lower triangle of a, with all of its diagonal.
template <square_matrix A>
auto ldl(const A& a, as_symmetric_t /*form*/) {
    return detail::factor_ldl<symmetric_ldl_result, false>(a);
}

/// The x with a x = b, given `ldl(a)` or its evaluated factors. A singular matrix fails.
template <matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B>
requires detail::square_system<L, B>
auto ldl_solve(const ldl_result<P, L, D>& factors, const B& b) { return detail::solve_with_ldl<true>(factors, b); }
REAM_REFUSE("ream::ldl_solve: b must have the rows of the factors; transpose it",
            (matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B),
            (!detail::square_system<L, B>), void ldl_solve(const ldl_result<P, L, D>&, const B&));

/// The x with a x = b, given `ldl(a, as_symmetric)` or its evaluated factors.
template <matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B>
requires detail::square_system<L, B>
auto ldl_solve(const symmetric_ldl_result<P, L, D>& factors, const B& b) {
    return detail::solve_with_ldl<false>(factors, b);
}
REAM_REFUSE("ream::ldl_solve: b must have the rows of the factors; transpose it",
            (matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B),
            (!detail::square_system<L, B>), void ldl_solve(const symmetric_ldl_result<P, L, D>&, const B&));

}  // namespace REAM_TARGET
}  // namespace ream
