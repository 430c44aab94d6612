// The Cholesky factorisation, and solves with it. The mathematics is in docs/reference/cholesky.md, and the common
// conventions are in @ref linalg.
#pragma once

#include "../detail/ops/cholesky/adjoint.hpp"
#include "../detail/ops/cholesky/lapack.hpp"
#include "../detail/ops/cholesky/solve_adjoint.hpp"
#include "triangular.hpp"

namespace ream::inline REAM_TARGET {

/// The lower triangular L with A = L Lᴴ, for a Hermitian positive definite A.
/// A matrix that is not positive definite fails, and its status is the order of the first leading minor that is not.
/// NaN or infinity in the part that is read fails with status −1.
/// @param a Of shape (…, n, n). Only the lower triangle and the real part of the diagonal are read.
/// @return An expression of shape (…, n, n), with zeros above the diagonal.
template <square_matrix A>
auto cholesky(const A& a) {
    using T = detail::inexact_t<typename A::value_type>;
    using space = detail::space_of<A>;
    constexpr auto n = detail::known_of(A::static_rows, A::static_cols);
    detail::require_square("cholesky", "a", a.shape());
    const detail::cholesky_op<T> op{{{"cholesky", "is not positive definite"}}};
    return detail::term<T, space, A::tracked, n, n>(detail::make_matrix_node<space, A::tracked>(
        op, {detail::value_as<T, space>(a)}, {detail::result<T>(a.shape())}));
}
REAM_REFUSE_UNLESS_SQUARE(cholesky);

/// The Cholesky factor from a chosen triangle of `a`. With `upper` it is the upper triangular U with A = Uᴴ U, and only
/// the upper triangle of `a` is read. With `lower` it is `cholesky(a)`.
/// @return An expression of shape (…, n, n), with zeros in the other triangle.
/// @throws shape_error If `triangle` is a unit triangle.
template <square_matrix A>
auto cholesky(const A& a, triangle_kind triangle) {
    if (!detail::reads_upper("cholesky", triangle)) return cholesky(a);
    detail::require_square("cholesky", "a", a.shape());
    // Aᵀ = Uᵀ (Uᵀ)ᴴ, so U is the transpose of the lower factor of Aᵀ, with no conjugation.
    return detail::transposed_result(cholesky(transpose(a)));
}

/// Solves A X = B, given the Cholesky factor L of A = L Lᴴ. It fails as `solve_triangular(l, b, lower)` does.
/// @param l The factors, of shape (…, n, n). Only the lower triangle is read.
/// @param b The right-hand sides, of shape (…, n, k).
/// @return An expression of shape (…, n, k).
template <matrix_expression L, matrix_expression B>
requires detail::square_system<L, B>
auto cholesky_solve(const L& l, const B& b) {
    using namespace detail;
    using T = inexact_t<common_t<L, B>>;
    using space = space_of<L, B>;
    constexpr bool tracked = any_tracked<L, B>;
    const value factor = value_as<T, space>(l), right = value_as<T, space>(b);
    const term<T, space, false, L::static_rows, L::static_cols> t(factor);
    const auto y = substitute({"cholesky_solve", "is singular"}, "l", t,
                              term<T, space, false, B::static_rows, B::static_cols>(right), lower);
    const auto x = substitute_silently(conj_transpose(t), y, upper);
    return term<T, space, tracked, decltype(x)::static_rows, B::static_cols>(make_composite_node<space, tracked>(
        cholesky_solve_op<T>{}, {to_value<space>(x), status_value(to_value<space>(y))}, {factor, right}));
}
REAM_REFUSE_UNLESS_SYSTEM(cholesky_solve);

/// Solves A X = B, given `factor = cholesky(a, triangle)`. Only that triangle of the factor is read.
/// @return An expression of shape (…, n, k), for `b` of shape (…, n, k).
/// @throws shape_error If `triangle` is a unit triangle.
template <matrix_expression F, matrix_expression B>
requires detail::square_system<F, B>
auto cholesky_solve(const F& factor, const B& b, triangle_kind triangle) {
    (void)detail::solution_shape("cholesky_solve", "the factor", factor.shape(), b.shape());
    return cholesky_solve(detail::as_lower("cholesky_solve", "the factor", factor, triangle), b);
}

/// Solves X A = B, given `factor = cholesky(a, triangle)` and `from_right`. Only that triangle of the factor is read.
/// @return An expression of shape (…, k, n), for `b` of shape (…, k, n).
/// @throws shape_error If `triangle` is a unit triangle.
template <matrix_expression F, matrix_expression B>
requires detail::right_system<F, B>
auto cholesky_solve(const F& factor, const B& b, triangle_kind triangle, from_right_t /*side*/) {
    detail::require_right_system("cholesky_solve", "the factor", factor.shape(), b.shape());
    // This solves Aᵀ Xᵀ = Bᵀ. The transpose of the lower factor of A is the upper factor of Aᵀ, and vice versa.
    return detail::transposed_result(cholesky_solve(transpose(factor), transpose(b), triangle.transposed()));
}
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(cholesky_solve, triangle_kind, from_right_t);

/// Solves X A = B, given `l = cholesky(a)` and `from_right`.
/// @return An expression of shape (…, k, n), for `b` of shape (…, k, n).
template <matrix_expression L, matrix_expression B>
requires detail::right_system<L, B>
auto cholesky_solve(const L& l, const B& b, from_right_t side) { return cholesky_solve(l, b, lower, side); }
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(cholesky_solve, from_right_t);

}  // namespace ream::inline REAM_TARGET
