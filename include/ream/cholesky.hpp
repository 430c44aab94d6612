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

}  // namespace ream::inline REAM_TARGET
