// Eigenvalues and eigenvectors of Hermitian matrices.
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

/// The eigenvalues as a column, and the eigenvectors as the columns of a matrix, in the same order.
template <class Values, class Vectors>
struct eigh_result {
    Values values;
    Vectors vectors;

    [[nodiscard]] REAM_PER_TARGET auto members() const noexcept { return std::tie(values, vectors); }
};

inline namespace REAM_TARGET {

/// A = V diag(w) Vᴴ, with w real, ascending and n x 1, and V unitary. Reads the lower triangle of a, and the real part
/// of its diagonal. In each column of V, the first entry within 0.1% of the largest modulus is real and positive.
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

/// The same, from the `lower` or `upper` triangle.
template <square_matrix A>
[[nodiscard]] auto eigh(const A& a, triangle_kind triangle, on_tie tie = on_tie::fail) {
    return eigh(detail::as_lower("eigh", "a", a, triangle), tie);
}

/// The eigenvalues of `eigh`, without the cost of the vectors unless a gradient needs them.
template <square_matrix A>
auto eigvalsh(const A& a) {
    return detail::hermitian_values("eigvalsh", a);
}
REAM_REFUSE_UNLESS_SQUARE(eigvalsh);

/// The same, from the `lower` or `upper` triangle.
template <square_matrix A>
auto eigvalsh(const A& a, triangle_kind triangle) {
    return eigvalsh(detail::as_lower("eigvalsh", "a", a, triangle));
}

/// A V = B V diag(w) for Hermitian A and positive definite B = L Lᴴ, of which the lower triangles are read.
/// w is ascending, Vᴴ B V = I, and Lᴴ V has the phases of `eigh`.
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

/// The same, from the `lower` or `upper` triangles of both.
template <matrix_expression A, matrix_expression B>
requires detail::square_pair<A, B>
[[nodiscard]] auto eigh(const A& a, const B& b, triangle_kind triangle, on_tie tie = on_tie::fail) {
    return eigh(detail::as_lower("eigh", "a", a, triangle), detail::as_lower("eigh", "b", b, triangle), tie);
}

/// The eigenvalues of `eigh(a, b)`, without the cost of the vectors.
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

/// The same, from the `lower` or `upper` triangles of both.
template <matrix_expression A, matrix_expression B>
requires detail::square_pair<A, B>
auto eigvalsh(const A& a, const B& b, triangle_kind triangle) {
    return eigvalsh(detail::as_lower("eigvalsh", "a", a, triangle), detail::as_lower("eigvalsh", "b", b, triangle));
}

}  // namespace REAM_TARGET
}  // namespace ream
