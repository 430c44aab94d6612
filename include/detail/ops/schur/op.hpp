// The Schur factorisation of a general matrix.
#pragma once

#include <complex>
#include <cstdint>
#include <tuple>

#include "../../lanes/each_lane.hpp"
#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The operands are named as in `schur_factorisation`. Those after `coupled` are workspaces.
template <class T>
struct schur_factor_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "schur_factor";
    enum slot : int { a, triangle, vectors, inverse, coupled, states, eigenvalues, h, z };
    /// Whether A is balanced first. If not, the vectors are unitary and `inverse` is empty.
    bool balances;

    [[nodiscard]] auto key() const noexcept { return std::tuple(balances); }

    template <class Operands>
    [[nodiscard]] REAM_INLINE static lanes::schur_factorisation<V> method(const Operands& m,
                                                                          lanes::schur_reduction<V> reduction) {
        return {
            m[a], {m[triangle], m[vectors], m[inverse]}, m.template as<std::int32_t>(coupled), m[states], reduction};
    }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [](const lanes::lane_operands<Lanes>& one) {
            return method(one, {one.workspace(h), one.workspace(z).transposed()})
                .by_francis_steps(one.template as<lanes::complex_of<V>>(eigenvalues));
        });
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value make_schur_node(const schur_factor_op<T>& op, const value& a) {
    const shape s = a.shape();
    return make_matrix_node<Space, Tracked>(
        op, {a},
        {result<T>(s), result<T>(s), result<T>(op.balances ? s : with_matrix(s, 0, 0)),
         result<std::int32_t>(with_matrix(s, 2, 1))},
        {result<T>(with_matrix(s, 2, rows(s))), result<std::complex<real_t<T>>>(with_matrix(s, rows(s), 1)),
         result<T>(s), result<T>(s)});
}

}  // namespace ream::inline REAM_TARGET::detail
