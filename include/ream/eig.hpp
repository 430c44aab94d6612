// The eigenvalues, eigenvectors and Schur forms of general square matrices. The mathematics is in
// docs/reference/eig.md, and the common conventions are in @ref linalg.
// In every function, a matrix fails with status −1 if it holds NaN or infinity, with −2 if the iteration does not
// converge, and with −4 if an eigenvalue is too large for the type.
#pragma once

#include <complex>
#include <tuple>

#include "../detail/ops/eig/adjoint.hpp"
#include "../detail/ops/eig/lapack.hpp"
#include "../detail/ops/eig/rewrite.hpp"
#include "../detail/ops/schur/adjoint.hpp"
#include "../detail/ops/schur/lapack.hpp"
#include "lu.hpp"

namespace ream {

/// What `eig` returns: A V = V diag(λ). Both members are complex, even for a real A.
template <class Values, class Vectors>
struct eig_result {
    /// The eigenvalues λ, of shape (…, n, 1). They ascend by real part, and then by imaginary part.
    Values values;
    /// The eigenvectors, as the columns of V, of shape (…, n, n). Each has unit norm, and its first entry within 0.1%
    /// of the largest modulus is real and positive.
    Vectors vectors;

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(values, vectors); }
};

/// What `schur` returns: A = Z T Zᴴ. Both members have shape (…, n, n), and are real if A is.
template <class Factor>
struct schur_result {
    Factor t,  ///< The Schur form T: upper triangular, but for the 2 × 2 blocks that a real one may have.
        z;     ///< The unitary matrix Z of Schur vectors.

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(t, z); }
};

inline namespace REAM_TARGET {

/// The eigenvalues and right eigenvectors of a general matrix, of shape (…, n, n). A defective matrix does not fail:
/// some of its vectors are then nearly parallel.
/// @return An @ref eig_result of expressions.
template <square_matrix A>
auto eig(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using C = std::complex<real_t<T>>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    using values = term<C, space, A::tracked, n, 1>;
    using vectors = term<C, space, A::tracked, n, n>;
    require_square("eig", "a", a.shape());
    const value first = make_eig_node<T, space, A::tracked>({{{"eig"}}}, value_as<T, space>(a));
    return eig_result<values, vectors>{values(first), vectors(first.sibling(eig_op<T>::vectors))};
}
REAM_REFUSE_UNLESS_SQUARE(eig);

/// The eigenvalues of a general matrix, in the same order as `eig` gives them. The vectors are computed only if a
/// derivative needs them.
/// @return A complex expression of shape (…, n, 1).
template <square_matrix A>
auto eigvals(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    require_square("eigvals", "a", a.shape());
    return term<std::complex<real_t<T>>, space, A::tracked, known_of(A::static_rows, A::static_cols), 1>(
        make_eig_node<T, space, A::tracked>({{{"eigvals"}}, true}, value_as<T, space>(a)));
}
REAM_REFUSE_UNLESS_SQUARE(eigvals);

/// The Schur factorisation A = Z T Zᴴ, with Z unitary and T upper triangular. The eigenvalues are on the diagonal of T,
/// in no set order.
/// For a real `a` both factors are real, and T has a block `[p b; c p]` on its diagonal for each pair of eigenvalues
/// p ± i √(−b c). For a T that is truly triangular, cast `a` to a complex type.
/// The factors have no derivative, and differentiating them throws `ream::error`.
/// @return A @ref schur_result of expressions.
template <square_matrix A>
auto schur(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    using factor = term<T, space, A::tracked, n, n>;
    require_square("schur", "a", a.shape());
    const value t = make_schur_node<T, space, A::tracked>({{{"schur"}}, false}, value_as<T, space>(a));
    return schur_result<factor>{factor(t), factor(t.sibling(schur_factor_op<T>::vectors))};
}
REAM_REFUSE_UNLESS_SQUARE(schur);

}  // namespace REAM_TARGET
}  // namespace ream
