// Eigenvalues and eigenvectors of Hermitian matrices. The mathematics is in docs/reference/eigh.md, and the common
// conventions are in @ref linalg.
// Every function reads one triangle of each matrix, the lower one by default, and only the real part of the diagonal. A
// matrix fails with status −1 if that part holds NaN or infinity, and with −2 if the iteration does not converge.
#pragma once

#include <tuple>

#include "../detail/ops/eigh/adjoint.hpp"
#include "../detail/ops/eigh/generalised_op.hpp"
#include "../detail/ops/eigh/lapack.hpp"
#include "../detail/ops/eigh/rewrite.hpp"
#include "../detail/ops/mirror_lower/adjoint.hpp"
#include "../detail/ops/with_status/adjoint.hpp"
#include "cholesky.hpp"

namespace ream {

/// The eigenvalues and eigenvectors that `eigh` returns.
template <class Values, class Vectors>
struct eigh_result {
    Values values;    ///< The eigenvalues, real and ascending, of shape (…, n, 1).
    Vectors vectors;  ///< The eigenvectors, as columns in the order of the values, of shape (…, n, n).

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const noexcept { return std::tie(values, vectors); }
};

inline namespace REAM_TARGET {

/// The eigendecomposition A = V diag(w) Vᴴ of a Hermitian matrix, with w real and V unitary. In each column of V, the
/// first entry within 0.1% of the largest modulus is real and positive.
/// @param a Of shape (…, n, n).
/// @param tie What the gradient does at equal eigenvalues.
/// @return An @ref eigh_result of expressions.
template <square_matrix A>
[[nodiscard]] auto eigh(const A& a, on_tie tie = on_tie::fail) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square("eigh", "a", a.shape());
    const value input = value_as<T, space>(a);
    value w = make_eigh_node<T, space, A::tracked>("eigh", input), v = w.sibling(eigh_op<T>::vectors);
    if (A::tracked && tie == on_tie::mask) {
        w = make_composite_node<space, A::tracked>(masked_eigh_op<T>{}, {w, v, status_value(w)}, {input});
        v = w.sibling(masked_eigh_op<T>::vectors);
    }
    using values = term<real_t<T>, space, A::tracked, n, 1>;
    using vectors = term<T, space, A::tracked, n, n>;
    return eigh_result<values, vectors>{values(w), vectors(v)};
}
REAM_REFUSE_UNLESS_SQUARE(eigh);

/// The eigendecomposition of a Hermitian matrix, of which the `lower` or the `upper` triangle is read.
/// @return An @ref eigh_result of expressions.
/// @throws shape_error If `triangle` is a unit triangle.
template <square_matrix A>
[[nodiscard]] auto eigh(const A& a, triangle_kind triangle, on_tie tie = on_tie::fail) {
    return eigh(detail::as_lower("eigh", "a", a, triangle), tie);
}

/// The eigenvalues of a Hermitian matrix, in ascending order. They may differ from those of `eigh` by rounding. The
/// vectors are computed only if a derivative needs them.
/// @return A real expression of shape (…, n, 1).
template <square_matrix A>
auto eigvalsh(const A& a) {
    return detail::hermitian_values("eigvalsh", a);
}
REAM_REFUSE_UNLESS_SQUARE(eigvalsh);

/// The ascending eigenvalues of a Hermitian matrix, of which the `lower` or the `upper` triangle is read.
/// @return A real expression of shape (…, n, 1).
/// @throws shape_error If `triangle` is a unit triangle.
template <square_matrix A>
auto eigvalsh(const A& a, triangle_kind triangle) {
    return eigvalsh(detail::as_lower("eigvalsh", "a", a, triangle));
}

/// Solves the generalised eigenproblem A V = B V diag(w), for a Hermitian A and a positive definite B. The vectors are
/// scaled so that Vᴴ B V = I. With B = L Lᴴ, it is the columns of Lᴴ V that have the phases of `eigh(a)`.
/// A B that is not positive definite fails, with the status of `cholesky(b)`.
/// @param a,b Each of shape (…, n, n).
/// @param tie What the gradient does at equal eigenvalues.
/// @return An @ref eigh_result of expressions.
template <matrix_expression A, matrix_expression B>
requires detail::square_pair<A, B>
[[nodiscard]] auto eigh(const A& a, const B& b, on_tie tie = on_tie::fail) {
    using namespace detail;
    using pencil = reduced_pencil<A, B>;
    using values = typename pencil::values;
    using vectors = term<typename pencil::T, typename pencil::space, pencil::tracked, pencil::n, pencil::n>;
    const pencil problem("eigh", a, b);
    const auto [w, u] = eigh(problem.standard, tie);
    const value code = problem.status_with(w);
    return eigh_result<values, vectors>{
        values(with_status(w, code)),
        vectors(with_status(substitute_silently(conj_transpose(problem.l), u, upper), code))};
}
REAM_REFUSE("ream::eigh: b must be square, and of the order of a",
            (matrix_expression A, matrix_expression B, class... Options),
            (square_matrix<A> && !detail::square_pair<A, B>), void eigh(const A&, const B&, const Options&...));

/// Solves the generalised eigenproblem A V = B V diag(w) from the `lower` or the `upper` triangles of both matrices.
/// @return An @ref eigh_result of expressions.
/// @throws shape_error If `triangle` is a unit triangle.
template <matrix_expression A, matrix_expression B>
requires detail::square_pair<A, B>
[[nodiscard]] auto eigh(const A& a, const B& b, triangle_kind triangle, on_tie tie = on_tie::fail) {
    return eigh(detail::as_lower("eigh", "a", a, triangle), detail::as_lower("eigh", "b", b, triangle), tie);
}

/// The ascending eigenvalues of the generalised problem A V = B V diag(w), without the cost of the vectors. It fails as
/// `eigh(a, b)` does.
/// @return A real expression of shape (…, n, 1).
template <matrix_expression A, matrix_expression B>
requires detail::square_pair<A, B>
auto eigvalsh(const A& a, const B& b) {
    using pencil = detail::reduced_pencil<A, B>;
    const pencil problem("eigvalsh", a, b);
    const auto w = eigvalsh(problem.standard);
    return typename pencil::values(detail::with_status(w, problem.status_with(w)));
}
REAM_REFUSE("ream::eigvalsh: b must be square, and of the order of a",
            (matrix_expression A, matrix_expression B, class... Options),
            (square_matrix<A> && !detail::square_pair<A, B>), void eigvalsh(const A&, const B&, const Options&...));

/// The ascending eigenvalues of the generalised problem, from the `lower` or the `upper` triangles of both matrices.
/// @return A real expression of shape (…, n, 1).
/// @throws shape_error If `triangle` is a unit triangle.
template <matrix_expression A, matrix_expression B>
requires detail::square_pair<A, B>
auto eigvalsh(const A& a, const B& b, triangle_kind triangle) {
    return eigvalsh(detail::as_lower("eigvalsh", "a", a, triangle), detail::as_lower("eigvalsh", "b", b, triangle));
}

}  // namespace REAM_TARGET
}  // namespace ream
