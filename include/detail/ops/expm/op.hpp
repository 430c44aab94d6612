// The exponential of a general matrix.
#pragma once

#include "kernel.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// exp(A), or else its derivative L(A, E). Operands: A, E (A again if unused); the result, workspaces, a real column.
template <class T>
struct expm_op : matrix_op<T, true> {
    static constexpr const char* name = "expm";
    bool derivative;

    template <class V, class Product = lanes::lane_product>
    REAM_INLINE auto operator()(const lanes::frame<V>& m, Product /*product*/ = {}) const {
        const lanes::scaling_and_squaring<V, Product> method(m[3], m.template as<lanes::real_of<V>>(4), derivative);
        return method(m[0], m[1], m[2]);
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value make_expm_node(const expm_op<T>& op, const value& a, const value& e) {
    const shape s = a.shape();
    const std::int64_t n = rows(s), count = op.derivative ? lanes::expm_derivative_workspaces : lanes::expm_workspaces;
    return make_matrix_node<Space, Tracked>(
        op, {a, e}, {result<T>(s), result<T>(with_matrix(s, count * n, n)), result<real_t<T>>(with_matrix(s, n, 1))});
}

}  // namespace detail

/// The matrix exponential. Each matrix is scaled by its own norm, and need not be diagonalisable.
template <matrix_expression A>
auto expm(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::expm: a must be square");
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square("expm", "a", a.shape());
    const value input = value_as<T, space>(a);
    return term<T, space, A::tracked, n, n>(make_expm_node<T, space, A::tracked>({{{"expm"}}, false}, input, input));
}

}  // namespace ream::inline REAM_TARGET
