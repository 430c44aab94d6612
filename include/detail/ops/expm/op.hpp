// The node of the exponential of a general matrix.
#pragma once

#include <cstdint>
#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// exp(A), or if `derivative` its Fréchet derivative L(A, E). Without `derivative`, pass A again as e. `work` and the
/// real column `ones` are workspaces.
template <class T>
struct expm_op : matrix_op<T, true> {
    static constexpr const char* name = "expm";
    static constexpr bool takes_team = true;
    enum slot : int { a, e, y, work, ones };
    bool derivative;

    [[nodiscard]] auto key() const noexcept { return std::tuple(derivative); }

    template <class V, class Team = lanes::alone, class Product = lanes::lane_product>
    REAM_INLINE auto operator()(const lanes::frame<V>& m, Team team = {}, Product /*product*/ = {}) const {
        const lanes::scaling_and_squaring<V, Team, Product> method(m[work], m.template as<lanes::real_of<V>>(ones),
                                                                   derivative, team);
        return method(m[a], m[e], m[y]);
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value make_expm_node(const expm_op<T>& op, const value& a, const value& e) {
    const shape s = a.shape();
    const std::int64_t n = rows(s), count = op.derivative ? lanes::expm_derivative_workspaces : lanes::expm_workspaces;
    return make_matrix_node<Space, Tracked>(
        op, {a, e}, {result<T>(s)}, {result<T>(with_matrix(s, count * n, n)), result<real_t<T>>(with_matrix(s, n, 1))});
}

}  // namespace ream::inline REAM_TARGET::detail
