// The nodes of the Hermitian eigendecomposition, with and without vectors.
#pragma once

#include "../../../ream/options.hpp"
#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The operands that `eigh_op` and `eigvalsh_op` both have.
template <class Op, class V>
REAM_INLINE lanes::hermitian_operands<V> hermitian_operands_in(const lanes::frame<V>& m) {
    using R = lanes::real_of<V>;
    return {m[Op::a], m[Op::work], m.template as<R>(Op::values), m.template as<R>(Op::subdiagonal)};
}

template <class T>
struct eigh_op : matrix_op<T, true> {
    static constexpr const char* name = "eigh";
    static constexpr bool traces = true;
    static constexpr int twin_rows = 16;
    /// `anchors` marks the entry of each vector that is kept real. Only the adjoint for a complex T needs that, so for
    /// a real T it is empty. The last two slots are workspaces.
    enum slot : int { a, values, vectors, anchors, work, subdiagonal };

    /// Writes `vectors` and `anchors` from the Vᴴ in `work`.
    template <class V>
    REAM_INLINE static void write_vectors(const lanes::frame<V>& m, lanes::real_of<V> status) {
        lanes::write_eigenvectors(m[work], m[vectors], m.template as<lanes::mask_of<V>>(anchors), status);
    }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        const auto status = lanes::hermitian_eigenpairs(hermitian_operands_in<eigh_op>(m), true);
        write_vectors(m, status);
        return status;
    }
};

template <class T>
struct eigvalsh_op : matrix_op<T, true> {
    static constexpr const char* name = "eigvalsh";
    static constexpr bool traces = true;
    static constexpr int twin_rows = 16;
    /// The last two are workspaces.
    enum slot : int { a, values, work, subdiagonal };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::hermitian_eigenpairs(hermitian_operands_in<eigvalsh_op>(m), false);
    }
};

/// A composite over the values and vectors of an `eigh_op`, whose adjoint is the one for `on_tie::mask`.
template <class T>
struct masked_eigh_op : composite_op<T, true> {
    static constexpr const char* name = "eigh";
    enum slot : int { a, values, vectors };
};

/// Builds an `eigh_op` node and returns its eigenvalues; the vectors are a sibling. Its failures name `caller`.
template <class T, class Space, bool Tracked>
[[nodiscard]] value make_eigh_node(const char* caller, const value& a) {
    const shape s = a.shape();
    const result_type column = result<real_t<T>>(with_matrix(s, rows(s), 1)), square = result<T>(s);
    // The empty `anchors` are of T, because even an empty bool operand would double the least width of a tile of
    // doubles.
    const result_type anchors = is_complex<T> ? result<bool>(s) : result<T>(with_matrix(s, 0, 0));
    return make_matrix_node<Space, Tracked>(eigh_op<T>{{{caller}}}, {a}, {column, square, anchors}, {square, column});
}

/// `eigvalsh`, for a function that reports failures under its own name.
template <class A>
[[nodiscard]] auto hermitian_values(const char* caller, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    const shape s = a.shape();
    require_square(caller, "a", s);
    using values = term<real_t<T>, space, A::tracked, known_of(A::static_rows, A::static_cols), 1>;
    const value input = value_as<T, space>(a);
    const result_type column = result<real_t<T>>(with_matrix(s, rows(s), 1));
    return values(
        make_matrix_node<space, A::tracked>(eigvalsh_op<T>{{{caller}}}, {input}, {column}, {result<T>(s), column}));
}

}  // namespace ream::inline REAM_TARGET::detail
