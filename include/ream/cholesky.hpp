// The Cholesky factorisation, and solves with it.
#pragma once

#include "../detail/ops/cholesky/adjoint.hpp"
#include "../detail/ops/cholesky/lapack.hpp"
#include "../detail/ops/cholesky/solve_adjoint.hpp"
#include "triangular.hpp"

namespace ream::inline REAM_TARGET {

/// The lower triangular L with A = L Lᴴ. Reads the lower triangle of a, and the real part of its diagonal.
/// A matrix that is not positive definite fails, and disturbs no other.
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

/// With `upper`, the upper triangular U with A = Uᴴ U, from the upper triangle of a.
template <square_matrix A>
auto cholesky(const A& a, triangle_kind triangle) {
    if (!detail::reads_upper("cholesky", triangle)) return cholesky(a);
    detail::require_square("cholesky", "a", a.shape());
    // Aᵀ = Uᵀ (Uᵀ)ᴴ, so nothing is conjugated.
    return detail::transposed_result(cholesky(transpose(a)));
}

/// The x with L Lᴴ x = b. Reads the lower triangle of l, and fails as `solve_triangular` does.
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

/// The x with a x = b, given `cholesky(a, triangle)`. Reads that triangle of the factor.
template <matrix_expression F, matrix_expression B>
requires detail::square_system<F, B>
auto cholesky_solve(const F& factor, const B& b, triangle_kind triangle) {
    (void)detail::solution_shape("cholesky_solve", "the factor", factor.shape(), b.shape());
    return cholesky_solve(detail::as_lower("cholesky_solve", "the factor", factor, triangle), b);
}

/// The x with x a = b, given `cholesky(a, triangle)`.
template <matrix_expression F, matrix_expression B>
requires detail::right_system<F, B>
auto cholesky_solve(const F& factor, const B& b, triangle_kind triangle, from_right_t /*side*/) {
    detail::require_right_system("cholesky_solve", "the factor", factor.shape(), b.shape());
    // The transpose of a factor of A is the other factor of Aᵀ.
    return detail::transposed_result(cholesky_solve(transpose(factor), transpose(b), triangle.transposed()));
}
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(cholesky_solve, triangle_kind, from_right_t);

/// The x with x L Lᴴ = b.
template <matrix_expression L, matrix_expression B>
requires detail::right_system<L, B>
auto cholesky_solve(const L& l, const B& b, from_right_t side) { return cholesky_solve(l, b, lower, side); }
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(cholesky_solve, from_right_t);

}  // namespace ream::inline REAM_TARGET
