// The eigenvalues, eigenvectors and Schur forms of general matrices.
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

/// a vectors = vectors diag(values).
template <class Values, class Vectors>
struct eig_result {
    Values values;
    Vectors vectors;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(values, vectors); }
};

/// a = z t zᴴ.
template <class Factor>
struct schur_result {
    Factor t, z;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(t, z); }
};

inline namespace REAM_TARGET {

/// A V = V diag(λ). Both are complex, also for real a. The values are sorted by real and then imaginary part.
/// Each vector has unit norm, and its first entry within 0.1% of the largest modulus is real and positive.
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

/// The values of `eig`, in the same order. Only a derivative computes the vectors.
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

/// A = Z T Zᴴ, with Z unitary and T upper triangular. For real a both are real, and T has a block [p b; c p] on its
/// diagonal for each pair of eigenvalues p ± i √(-b c). The eigenvalues are in no set order, and there is no
/// derivative.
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
