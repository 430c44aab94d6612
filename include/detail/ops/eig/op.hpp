// The nodes of the eigendecomposition of general matrices, and two more that its adjoint needs.
#pragma once

#include <complex>
#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"
#include "left_vectors.hpp"
#include "matching.hpp"
#include "ties.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct eig_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    using C = lanes::complex_of<V>;
    static constexpr const char* name = "eig";
    /// The last three slots are workspaces: two matrices of T, as large as A, and a complex column.
    enum slot : int { a, values, vectors, anchors, schur_form, schur_vectors, column };
    /// If set, `vectors` and `anchors` are empty, and `schur_vectors` is a single column.
    bool values_only = false;

    [[nodiscard]] auto key() const noexcept { return std::tuple(values_only); }

    /// Picks the results out of the operands of one matrix.
    template <class Operands>
    REAM_INLINE static lanes::eigenpairs<real_t<T>> pairs_in(const Operands& m) {
        return {m.template as<C>(values), m.template as<C>(vectors), m.template as<bool>(anchors)};
    }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [](const lanes::lane_operands<Lanes>& one) {
            return lanes::eig<V>(one[a], pairs_in(one),
                                 {one.workspace(schur_form), one.workspace(schur_vectors).transposed()},
                                 one.template as<C>(column));
        });
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value make_eig_node(const eig_op<T>& op, const value& a) {
    using C = std::complex<real_t<T>>;
    const shape s = a.shape(), column = with_matrix(s, rows(s), 1), vectors = op.values_only ? with_matrix(s, 0, 0) : s;
    return make_matrix_node<Space, Tracked>(op, {a}, {result<C>(column), result<C>(vectors), result<bool>(vectors)},
                                            {result<T>(s), result<T>(op.values_only ? column : s), result<C>(column)});
}

/// The node of `lanes::match_values`.
template <class T>
struct match_values_op : matrix_op<T> {
    static constexpr const char* name = "match_values";
    enum slot : int { from, to, permutation };

    template <class Lanes>
    REAM_INLINE void operator()(const lanes::frame<Lanes>& m) const {
        (void)lanes::each_lane(m, [](const lanes::lane_operands<Lanes>& one) {
            lanes::match_values(one[from], one[to], one[permutation]);
            return 0;
        });
    }
};

/// The node of `lanes::find_eig_ties`. The first five operands are its `eig_evidence`, and the last four are
/// workspaces. The results are `tied`, `failed` (the matrix has no derivative), `left` and `defective`. The rows of
/// `left` are the left eigenvectors: V⁻¹, or for a defective matrix those from `mend_left_vectors`.
template <class T>
struct eig_ties_op : matrix_op<T> {
    static constexpr const char* name = "eig_ties";
    enum slot : int {
        values,
        vectors,
        inverse,
        image,
        image_bound,
        values_bar,
        vectors_bar,
        a,
        tied,
        failed,
        left,
        defective,
        radii,
        square,
        column,
        swaps
    };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        using mask = lanes::mask_of<V>;
        using lanes::any;
        const lanes::eig_evidence<V> evidence{m[values], m[vectors], m[inverse], m[image],
                                              m.template as<R>(image_bound)};
        auto [fails, is_defective] = lanes::find_eig_ties(evidence, m[values_bar], m[vectors_bar],
                                                          m.template as<mask>(tied), m.template as<R>(radii));
        lanes::copy(m[inverse], m[left]);
        if (any(is_defective)) {
            const mask uses_multiple =
                lanes::mend_left_vectors<V>(m[a], m[values], m[vectors], m[values_bar], is_defective,
                                            {m[square], m[column], m.template as<R>(swaps)}, m[left]);
            const mask uses_vectors = is_defective && !lanes::all_zero(m[vectors_bar]);
            fails = (fails && !is_defective) || uses_multiple || uses_vectors;
        }
        m.template as<mask>(failed).set(0, 0, fails);
        m.template as<mask>(defective).set(0, 0, is_defective);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
