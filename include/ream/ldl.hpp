// The factorisation of Hermitian indefinite and complex symmetric matrices, and solves with it. The mathematics is in
// docs/reference/ldl.md, and the common conventions are in @ref linalg.
#pragma once

#include <cstdint>
#include <tuple>

#include "../detail/ops/ldl/adjoint.hpp"
#include "../detail/ops/ldl/lapack.hpp"
#include "../detail/ops/ldl/solve_adjoint.hpp"
#include "cholesky.hpp"

namespace ream {

/// The factors of A = P L D Lᴴ Pᵀ, as `ldl(a)` returns them. Each has shape (…, n, n).
template <class P, class L, class D>
struct ldl_result {
    P p;  ///< A permutation matrix.
    L l;  ///< Lower triangular, with ones on its diagonal.
    D d;  ///< Hermitian and block diagonal, with blocks of 1 × 1 and 2 × 2.

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(p, l, d); }
};

/// The type of `as_symmetric`.
struct as_symmetric_t {
    /// Explicit, so that `{}` is never taken for this tag.
    REAM_PER_TARGET explicit as_symmetric_t() = default;
};
/// Tells `ldl` that the matrix is symmetric, A = Aᵀ, even if it is complex.
inline constexpr as_symmetric_t as_symmetric{};

/// The factors of A = P L D Lᵀ Pᵀ, as `ldl(a, as_symmetric)` returns them. Each has shape (…, n, n). This is a type of
/// its own, so that `ldl_solve` cannot mistake these factors for Hermitian ones.
template <class P, class L, class D>
struct symmetric_ldl_result {
    P p;  ///< A permutation matrix.
    L l;  ///< Lower triangular, with ones on its diagonal.
    D d;  ///< Symmetric and block diagonal, with blocks of 1 × 1 and 2 × 2.

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(p, l, d); }
};
/// Lets `symmetric_ldl_result{p, l, d}` put the factors together from three arrays or expressions.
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

/// The factorisation A = P L D Lᴴ Pᵀ of a Hermitian matrix, which need not be definite.
/// A singular matrix does not fail: it leaves a zero on the diagonal of D. NaN or infinity in the part that is read
/// fails with status −1. If pivot k, counted from 1, or its column of L overflows, the matrix fails with status k.
/// @param a Of shape (…, n, n). Only the lower triangle and the real part of the diagonal are read.
/// @return An @ref ldl_result of expressions.
template <square_matrix A>
auto ldl(const A& a) {
    return detail::factor_ldl<ldl_result, true>(a);
}
REAM_REFUSE_UNLESS_SQUARE(ldl);

/// The factorisation A = P L D Lᵀ Pᵀ of a complex symmetric matrix, when the last argument is `as_symmetric`. It reads
/// the lower triangle of `a` with all of its diagonal, and fails as `ldl(a)` does. For a real matrix the two forms give
/// the same factors.
/// @return A @ref symmetric_ldl_result of expressions.
template <square_matrix A>
auto ldl(const A& a, as_symmetric_t /*form*/) {
    return detail::factor_ldl<symmetric_ldl_result, false>(a);
}

/// Solves A X = B, given the factors of a Hermitian A.
/// A matrix fails with status k if the block of D that starts at row k, counted from 1, is exactly singular or overlaps
/// the block before it. NaN or infinity in L or D fails with status −1. In `b` they only propagate to the result.
/// @param factors The result of `ldl(a)`, evaluated or not.
/// @param b The right-hand sides, of shape (…, n, r).
/// @return An expression of shape (…, n, r).
template <matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B>
requires detail::square_system<L, B>
auto ldl_solve(const ldl_result<P, L, D>& factors, const B& b) { return detail::solve_with_ldl<true>(factors, b); }
REAM_REFUSE("ream::ldl_solve: b must have the rows of the factors; transpose it",
            (matrix_expression P, matrix_expression L, matrix_expression D, matrix_expression B),
            (!detail::square_system<L, B>), void ldl_solve(const ldl_result<P, L, D>&, const B&));

/// Solves A X = B, given the factors from `ldl(a, as_symmetric)`, evaluated or not. It fails as the solve with
/// Hermitian factors does.
/// @return An expression of shape (…, n, r), for `b` of shape (…, n, r).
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
