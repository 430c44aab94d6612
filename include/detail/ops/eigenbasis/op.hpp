// The nodes from which the derivatives of Hermitian matrix functions and of the polar factor are built.
#pragma once

#include <tuple>

#include "../../../ream/core/matmul.hpp"
#include "../../../ream/core/views.hpp"
#include "../mirror_lower/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct weigh_op : matrix_op<T, true> {
    static constexpr const char* name = "weigh";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { x, gamma, y };
    lanes::weighing how;

    [[nodiscard]] auto key() const noexcept { return std::tuple(how); }

    template <class V, class Team = lanes::alone>
    REAM_INLINE auto operator()(const lanes::frame<V>& m, Team team = {}) const {
        return lanes::weigh(how, m[x], m.template as<lanes::real_of<V>>(gamma), m[y], team);
    }
};

/// The node of `lanes::weigh_pair`, for second derivatives. `curvature` is the column f″(w).
template <class T>
struct weigh_pair_op : matrix_op<T, true> {
    static constexpr const char* name = "weigh_pair";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { e, z, w, gamma, curvature, y };

    template <class V, class Team = lanes::alone>
    REAM_INLINE auto operator()(const lanes::frame<V>& m, Team team = {}) const {
        using R = lanes::real_of<V>;
        return lanes::weigh_pair(
            m[e], m[z], {m.template as<R>(w), m.template as<R>(gamma), m.template as<R>(curvature)}, m[y], team);
    }
};

/// The node of `lanes::weigh_triple`, for third derivatives. `thirds` is the column f‴(w).
template <class T>
struct weigh_triple_op : matrix_op<T, true> {
    static constexpr const char* name = "weigh_triple";
    static constexpr bool takes_team = true;
    enum slot : int { first, second, third, w, gamma, curvature, thirds, y };

    template <class V, class Team = lanes::alone>
    REAM_INLINE auto operator()(const lanes::frame<V>& m, Team team = {}) const {
        using R = lanes::real_of<V>;
        const lanes::matrix<V> directions[] = {m[first], m[second], m[third]};
        const lanes::second_differences<R> lower{m.template as<R>(w), m.template as<R>(gamma),
                                                 m.template as<R>(curvature)};
        return lanes::weigh_triple(directions, {lower, m.template as<R>(thirds)}, m[y], team);
    }
};

/// V X Vᴴ for a Hermitian X, given V X. One triangle is computed and mirrored, so the result is exactly Hermitian.
template <class VX, class V>
[[nodiscard]] auto hermitian_product(const VX& vx, const V& v) {
    static_assert(!any_tracked<VX, V>, "the Hermitian cotangent of mirror_lower would lose its upper triangle");
    return mirror_lower(product(vx, conj_transpose(v), {false, lanes::part::lower}));
}

/// V weigh(Vᴴ X V) Vᴴ, where V is `basis`; or weigh(X V) Vᴴ for `weighing::columns`. The new nodes have no adjoints.
template <class T, class Space>
[[nodiscard]] value weigh_in_basis(const failure_label& label, lanes::weighing how, const value& basis,
                                   const value& gamma, const value& x) {
    using matrices = term<T, Space, false>;
    const matrices v(basis), vh(to_value<Space>(conj_transpose(v))), xv = matmul(matrices(x), v);
    const value turned = to_value<Space>(how == lanes::weighing::columns ? xv : matmul(vh, xv));
    const matrices weighed(
        make_matrix_node<Space, false>(weigh_op<T>{{label}, how}, {turned, gamma}, {result<T>(turned.shape())}));
    if (how == lanes::weighing::columns) return to_value<Space>(matmul(weighed, vh));
    const matrices left = matmul(v, weighed);
    return to_value<Space>(how == lanes::weighing::skew ? matmul(left, vh) : hermitian_product(left, v));
}

}  // namespace ream::inline REAM_TARGET::detail
