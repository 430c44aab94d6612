// Sylvester and Lyapunov equations. The mathematics is in docs/reference/sylvester.md, and the common conventions are
// in @ref linalg.
// The operands are real or complex, and every entry is read. No matrix need be Hermitian, stable or diagonalisable. A
// coefficient that the batch shares is factored once.
// An equation fails with status −5 if it is singular to working precision, whatever `c` is. It fails with −1 if `a` or
// `b` holds NaN or infinity, with −2 if a Schur form or the refinement does not converge, and with −4 if the solution
// overflows. NaN or infinity in `c` only propagates to the result.
#pragma once

#include "../detail/ops/sylvester/adjoint.hpp"
#include "../detail/ops/sylvester/equation_op.hpp"
#include "../detail/ops/sylvester/lapack.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class A, class B, class C>
concept sylvester_operands = square_system<A, C> && square_matrix<B> && has_extents<C, dynamic, B::static_cols>;

inline void require_sylvester_shapes(const char* caller, const shape& a, const shape& b, const shape& c) {
    require_square(caller, "a", a);
    require_square(caller, "b", b);
    require_matrices(caller, "c", c);
    if (rows(c) != rows(a) || cols(c) != rows(b)) {
        fail(caller, "c must hold ", rows(a), " x ", rows(b), " matrices, but has shape ", c);
    }
    (void)common_batch(caller, common_batch(caller, a, b, rows(a), rows(b)), c, 1, 1);
}

template <class A, class C>
[[nodiscard]] auto solve_lyapunov_as(const failure_label& label, lanes::sylvester_kind equation, const A& a,
                                     const C& c) {
    using T = inexact_t<common_t<A, C>>;
    using space = space_of<A, C>;
    constexpr bool tracked = any_tracked<A, C>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_sylvester_shapes(label.caller, a.shape(), a.shape(), c.shape());
    const term<T, space, tracked> left(value_as<T, space>(a));
    return term<T, space, tracked, known_of(n, C::static_rows), known_of(n, C::static_cols)>(
        solve_equation<T, space, tracked>({label, equation, true}, to_value<space>(left),
                                          to_value<space>(conj_transpose(left)), value_as<T, space>(c)));
}

}  // namespace detail

/// Solves the Sylvester equation A X + X B = C. It is singular if an eigenvalue of A and one of B add up to zero.
/// @param a Of shape (…, m, m).
/// @param b Of shape (…, n, n).
/// @param c Of shape (…, m, n).
/// @return An expression of shape (…, m, n).
template <matrix_expression A, matrix_expression B, matrix_expression C>
requires detail::sylvester_operands<A, B, C>
auto solve_sylvester(const A& a, const B& b, const C& c) {
    using namespace detail;
    using T = inexact_t<common_t<A, B, C>>;
    using space = space_of<A, B, C>;
    constexpr bool tracked = any_tracked<A, B, C>;
    constexpr failure_label label{"solve_sylvester",
                                  "has an eigenvalue in common with -b, so no solution is unique to working precision"};
    require_sylvester_shapes(label.caller, a.shape(), b.shape(), c.shape());
    return term<T, space, tracked, known_of(A::static_rows, C::static_rows), known_of(B::static_cols, C::static_cols)>(
        solve_equation<T, space, tracked>({label, lanes::sylvester_kind::continuous, false}, value_as<T, space>(a),
                                          value_as<T, space>(b), value_as<T, space>(c)));
}
REAM_REFUSE("ream::solve_sylvester: a and b must be square, and c must have the rows of a and the columns of b",
            (matrix_expression A, matrix_expression B, matrix_expression C), (!detail::sylvester_operands<A, B, C>),
            void solve_sylvester(const A&, const B&, const C&));

/// Solves the continuous Lyapunov equation A X + X Aᴴ = C. It is singular if A has eigenvalues λ and μ, which may be
/// the same one, with λ + conj(μ) = 0.
/// @param a,c Each of shape (…, n, n). If `c` is Hermitian, so is the solution, up to rounding.
/// @return An expression of shape (…, n, n).
template <matrix_expression A, matrix_expression C>
requires detail::square_pair<A, C>
auto solve_lyapunov(const A& a, const C& c) {
    return detail::solve_lyapunov_as(
        {"solve_lyapunov", "has eigenvalues with p + conj(q) = 0, so no solution is unique to working precision"},
        detail::lanes::sylvester_kind::continuous, a, c);
}
REAM_REFUSE("ream::solve_lyapunov: a and c must be square, and of one order; solve_sylvester takes others",
            (matrix_expression A, matrix_expression B), (!detail::square_pair<A, B>),
            void solve_lyapunov(const A&, const B&));

/// Solves the discrete Lyapunov equation X = A X Aᴴ + C. It is singular if A has eigenvalues λ and μ, which may be the
/// same one, with λ conj(μ) = 1.
/// @param a,c Each of shape (…, n, n). If `c` is Hermitian, so is the solution, up to rounding.
/// @return An expression of shape (…, n, n).
template <matrix_expression A, matrix_expression C>
requires detail::square_pair<A, C>
auto solve_discrete_lyapunov(const A& a, const C& c) {
    return detail::solve_lyapunov_as(
        {"solve_discrete_lyapunov",
         "has eigenvalues with p conj(q) = 1, so no solution is unique to working precision"},
        detail::lanes::sylvester_kind::discrete, a, c);
}
REAM_REFUSE("ream::solve_discrete_lyapunov: a and c must be square, and of one order; solve_sylvester takes others",
            (matrix_expression A, matrix_expression B), (!detail::square_pair<A, B>),
            void solve_discrete_lyapunov(const A&, const B&));

}  // namespace ream::inline REAM_TARGET
