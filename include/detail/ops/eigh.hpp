// The Hermitian eigendecomposition.
#pragma once

#include <tuple>

#include "../graph/differentiating.hpp"
#include "eigh/kernel.hpp"
#include "matrix_op.hpp"
#include "on_tie.hpp"

namespace ream {

template <class Values, class Vectors>
struct eigh_result {
    Values values;
    Vectors vectors;

    [[nodiscard]] REAM_PER_TARGET auto members() const noexcept { return std::tie(values, vectors); }
};

inline namespace REAM_TARGET {
namespace detail {

template <class T>
struct eigh_op : matrix_op<T, true> {
    static constexpr const char* name = "eigh";
    static constexpr int twin_rows = 16;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        const auto status = lanes::eigenpairs_of(m, true);
        lanes::write_eigenvectors(m, status);
        return status;
    }
};

template <class T>
struct eigvalsh_op : matrix_op<T, true> {
    static constexpr const char* name = "eigvalsh";
    static constexpr int twin_rows = 16;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::eigenpairs_of(m, false);
    }
};

/// The values and vectors of an `eigh_op`, with the rule for `on_tie::mask`.
template <class T>
struct masked_eigh_op : composite_op<T, true> {
    static constexpr const char* name = "eigh";
};

/// Where an `eigh_op` node has its outputs: each follows the one input among the operands.
struct eigh_output {
    static constexpr int values = lanes::eigh_operand::values - 1, work = lanes::eigh_operand::work - 1,
                         vectors = lanes::eigh_operand::vectors - 1, anchors = lanes::eigh_operand::anchors - 1;
};

/// The eigenvalues of a node that also has the vectors. Its failures name `caller`.
template <class T, class Space, bool Tracked>
[[nodiscard]] value make_eigh_node(const char* caller, const value& a) {
    const eigh_op<T> op{{{caller}}};
    const shape s = a.shape();
    const result_type column = result<real_t<T>>(with_matrix(s, rows(s), 1)), square = result<T>(s);
    if constexpr (is_complex<T>) {
        return make_matrix_node<Space, Tracked>(op, {a}, {column, square, column, square, result<bool>(s)});
    } else {
        return make_matrix_node<Space, Tracked>(op, {a}, {column, square, column, square});
    }
}

}  // namespace detail

/// A = V diag(w) Vᴴ, with w real, ascending and n x 1, and V unitary. Reads the lower triangle of a, and the real part
/// of its diagonal. In each column of V, the first entry within 0.1% of the largest modulus is real and positive.
template <matrix_expression A>
[[nodiscard]] auto eigh(const A& a, on_tie tie = on_tie::fail) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::eigh: a must be square");
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square("eigh", "a", a.shape());
    const value input = value_as<T, space>(a);
    value w = make_eigh_node<T, space, A::tracked>("eigh", input), v = w.sibling(eigh_output::vectors);
    if (A::tracked && tie == on_tie::mask) {
        w = make_composite_node<space, A::tracked>(masked_eigh_op<T>{}, {w, v, status_value(w)}, {input});
        v = w.sibling(1);
    }
    using values = term<real_t<T>, space, A::tracked, n, 1>;
    using vectors = term<T, space, A::tracked, n, n>;
    return eigh_result<values, vectors>{values(w), vectors(v)};
}

/// The eigenvalues of `eigh`, without the cost of the vectors unless a gradient needs them.
template <matrix_expression A>
auto eigvalsh(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::eigvalsh: a must be square");
    const shape s = a.shape();
    require_square("eigvalsh", "a", s);
    using values = term<real_t<T>, space, A::tracked, known_of(A::static_rows, A::static_cols), 1>;
    const value input = value_as<T, space>(a);
    if constexpr (A::tracked) {
        if (differentiating()) return values(make_eigh_node<T, space, true>("eigvalsh", input));
    }
    const result_type column = result<real_t<T>>(with_matrix(s, rows(s), 1));
    return values(
        make_matrix_node<space, A::tracked>(eigvalsh_op<T>{{{"eigvalsh"}}}, {input}, {column, result<T>(s), column}));
}

}  // namespace REAM_TARGET
}  // namespace ream
