// The nodes that turn the cotangent of packed LU factors into the cotangent of their product L U.
#pragma once

#include "../../lanes/team.hpp"
#include "../matrix_op.hpp"
#include "backward_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Does that in one kernel, for small matrices. A zero pivot counts as 1.
template <class T>
struct reverse_elimination_op : matrix_op<T> {
    static constexpr const char* name = "reverse_elimination";
    static constexpr bool traces = true;
    enum slot : int { lu_bar, lu, product_bar };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::copy(m[lu_bar], m[product_bar]);
        lanes::eliminate_backwards(m[lu], m[product_bar]);
    }
};

/// Copies x to y, but fails the matrices in which a zero pivot leaves no derivative.
template <class T>
struct pivot_guard_op : matrix_op<T, true> {
    static constexpr const char* name = "pivot_guard";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { x, lu, lu_bar, y };
    static constexpr bool may_overwrite = true;

    template <class V, class Team = lanes::alone>
    REAM_INLINE auto operator()(const lanes::frame<V>& m, Team team = {}) const {
        if (m.data[x] != m.data[y]) lanes::copy_by(team, m[x], m[y]);
        const auto status = lanes::pivot_without_derivative(m[lu], m[lu_bar]);
        const auto failed = status != lanes::real_of<V>(0);
        using lanes::any;
        if (any(failed)) lanes::poison_by(team, m[y], failed);
        return status;
    }
};

/// A composite for the cotangent of L U, whether the kernel or the formula computed it. It supplies the higher
/// derivatives.
template <class T>
struct lu_adjoint_op : composite_op<T> {
    static constexpr const char* name = "lu_adjoint";
    enum slot : int { lu, lu_bar, product_bar };
    const char* caller;
};

}  // namespace ream::inline REAM_TARGET::detail
