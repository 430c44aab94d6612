// The eigenvalues and eigenvectors of general matrices.
#pragma once

#include <complex>
#include <tuple>

#include "../detail/ops/eig/adjoint.hpp"
#include "../detail/ops/eig/lapack.hpp"
#include "lu.hpp"

namespace ream {

/// a vectors = vectors diag(values).
template <class Values, class Vectors>
struct eig_result {
    Values values;
    Vectors vectors;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(values, vectors); }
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
    const shape s = a.shape(), column = with_matrix(s, rows(s), 1);
    const value first = make_matrix_node<space, A::tracked>(eig_op<T>{{{"eig"}}}, {value_as<T, space>(a)},
                                                            {result<C>(column), result<C>(s), result<bool>(s)},
                                                            {result<T>(s), result<T>(s), result<C>(column)});
    return eig_result<values, vectors>{values(first), vectors(first.sibling(eig_op<T>::vectors))};
}
REAM_REFUSE_UNLESS_SQUARE(eig);

}  // namespace REAM_TARGET
}  // namespace ream
