// The eigenvalues and eigenvectors of general matrices.
#pragma once

#include <complex>
#include <tuple>

#include "eig/kernel.hpp"
#include "eig/ties.hpp"
#include "matrix_op.hpp"

namespace ream {

/// a vectors = vectors diag(values).
template <class Values, class Vectors>
struct eig_result {
    Values values;
    Vectors vectors;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(values, vectors); }
};

inline namespace REAM_TARGET {
namespace detail {

/// Operands: A; the values, the vectors and their anchors; two square workspaces and a complex column.
template <class T>
struct eig_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    using C = lanes::complex_of<V>;
    static constexpr const char* name = "eig";

    /// The outputs among the operands of one matrix.
    template <class Operands>
    REAM_INLINE static lanes::eigenpairs<real_t<T>> pairs_in(const Operands& m) {
        return {m.template as<C>(1), m.template as<C>(2), m.template as<bool>(3)};
    }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [](const lanes::lane_operands<Lanes>& one) {
            return lanes::eig<V>(one[0], pairs_in(one), {one.workspace(4), one.workspace(5).transposed()},
                                 one.template as<C>(6));
        });
    }
};

/// Operands: the five of `eig_evidence`, Λ̄ and V̄; then the ties, the failed matrices and a real column.
template <class T>
struct eig_ties_op : matrix_op<T> {
    static constexpr const char* name = "eig_ties";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        using mask = lanes::mask_of<V>;
        const lanes::eig_evidence<V> evidence{m[0], m[1], m[2], m[3], m.template as<R>(4)};
        m.template as<mask>(8).set(
            0, 0, lanes::find_eig_ties(evidence, m[5], m[6], m.template as<mask>(7), m.template as<R>(9)));
    }
};

}  // namespace detail

/// A V = V diag(λ). Both are complex, also for real a. The values are sorted by real and then imaginary part.
/// Each vector has unit norm, and its first entry within 0.1% of the largest modulus is real and positive.
template <matrix_expression A>
auto eig(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using C = std::complex<real_t<T>>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::eig: a must be square");
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    using values = term<C, space, A::tracked, n, 1>;
    using vectors = term<C, space, A::tracked, n, n>;
    require_square("eig", "a", a.shape());
    const shape s = a.shape(), column = with_matrix(s, rows(s), 1);
    const value first = make_matrix_node<space, A::tracked>(
        eig_op<T>{{{"eig"}}}, {value_as<T, space>(a)},
        {result<C>(column), result<C>(s), result<bool>(s), result<T>(s), result<T>(s), result<C>(column)});
    return eig_result<values, vectors>{values(first), vectors(first.sibling(1))};
}

}  // namespace REAM_TARGET
}  // namespace ream
