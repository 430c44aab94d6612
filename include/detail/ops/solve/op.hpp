// Square linear systems.
#pragma once

#include <cstdint>

#include "../balanced_lu/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct solve_op : composite_op<T, true> {
    static constexpr const char* name = "solve";
    /// `lu` holds the packed factors, which the adjoint reuses.
    enum slot : int { a, b, lu, x };
    system_side side;
};

/// Factors and solves in one kernel, for a real matrix of a few rows that is not broadcast over the batch.
template <class T>
struct small_solve_op : matrix_op<T, true> {
    static constexpr const char* name = "solve";
    static constexpr bool traces = true;
    static constexpr bool is_shortcut = true;
    enum slot : int { a, b, x };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::solve_small(m[a], m[b], m[x]);
    }

    static constexpr int operands = 4;
    static constexpr bool unrolls_to_eight = true;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[b].cols == 1 ? m[a].rows : 0; }
    static constexpr bool pauses = true;
    template <int N, class V, class Pause = lanes::no_pause>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m, Pause pause = {}) const {
        return lanes::solve_unrolled<N>(m[a], m[b], m[x], pause);
    }
};

/// Solves with existing factors of a, and gives the result the adjoint of `solve`.
template <bool Tracked, class T, class Space>
[[nodiscard]] value solve_factored(const value& a, const balanced_lu<T, Space>& factors, const value& b,
                                   system_side side) {
    const value x = factors.solve(b, side);
    const value status = view_value<std::int32_t, Space, false>(factors.status(), {{}, with_matrix(x.shape(), 1, 1)});
    return make_composite_node<Space, Tracked>(solve_op<T>{{}, side}, {x, status}, {a, b, factors.lu});
}

/// `solve`, for a function that reports failures under its own name.
template <class A, class B>
[[nodiscard]] auto solve_as(const failure_label& label, const A& a, const B& b) {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    using solution = term<T, space, tracked, known_of(A::static_rows, B::static_rows), B::static_cols>;
    require_square(label.caller, "a", a.shape());
    const shape s = solution_shape(label.caller, "a", a.shape(), b.shape());
    const value matrix = value_as<T, space>(a), right = value_as<T, space>(b);
    if constexpr (is_real<T>) {
        if (rows(s) <= lanes::largest_small_system && with_matrix(s, rows(s), rows(s)) == a.shape()) {
            const value x = make_matrix_node<space, false>(small_solve_op<T>{{label}}, {matrix, right}, {result<T>(s)});
            if constexpr (tracked) {
                return solution(
                    make_composite_node<space, true>(solve_op<T>{{}, system_side::plain}, {x, status_value(x)},
                                                     {matrix, right, balanced_lu<T, space>::of(label, matrix).lu}));
            } else {
                return solution(x);
            }
        }
    }
    return solution(
        solve_factored<tracked>(matrix, balanced_lu<T, space>::of(label, matrix), right, system_side::plain));
}

}  // namespace ream::inline REAM_TARGET::detail
