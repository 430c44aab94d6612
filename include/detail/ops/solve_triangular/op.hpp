// Triangular systems.
#pragma once

#include <tuple>

#include "../../../ream/options.hpp"
#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct solve_triangular_op : matrix_op<T, true> {
    static constexpr const char* name = "solve_triangular";
    static constexpr bool traces = true;
    static constexpr node_role role = node_role::column_solve;
    enum slot : int { t, b, x };
    triangle_kind triangle;

    [[nodiscard]] auto key() const noexcept { return std::tuple(triangle.part, triangle.unit); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        lanes::substitute(m[t], m[b], m[x], triangle.part, triangle.unit);
        return lanes::judge_triangle(m[t], m[x], triangle.part, triangle.unit);
    }

    static constexpr int operands = 4;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[b].cols > 0 ? m[t].rows : 0; }
    template <int N, class V>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m) const {
        return lanes::solve_triangular_unrolled<N>(m[t], m[b], m[x], triangle.part, triangle.unit);
    }

    static bool interleaves(const lanes::matrix_layout* m) { return m[b].cols == 1; }
    template <int Packs, class V>
    REAM_INLINE void interleaved(const lanes::frame<V>& m, const lanes::index* next) const {
        const int status = m.count - 1;
        const lanes::systems_in_packs<V> systems{m[t], m[b], m[x], m.data[status], next[t], next[b], next[status]};
        lanes::solve_triangular_interleaved<Packs>(systems, triangle.part, triangle.unit);
    }
};

/// Builds the node for T X = B. `name` is what error messages call the argument t.
template <class A, class B>
[[nodiscard]] auto substitute(const failure_label& label, const char* name, const A& t, const B& b,
                              triangle_kind triangle) {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    require_square(label.caller, name, t.shape());
    const shape s = solution_shape(label.caller, name, t.shape(), b.shape());
    return term<T, space, tracked, known_of(A::static_rows, B::static_rows), B::static_cols>(
        make_matrix_node<space, tracked>(solve_triangular_op<T>{{label}, triangle},
                                         {value_as<T, space>(t), value_as<T, space>(b)}, {result<T>(s)}));
}

/// For adjoints: a singular t gives NaN and no error, so that a zero guard can still remove the NaN.
template <class A, class B>
[[nodiscard]] auto substitute_silently(const A& t, const B& b, triangle_kind triangle) {
    return substitute({.caller = "solve_triangular", .silent = true}, "t", t, b, triangle);
}

}  // namespace ream::inline REAM_TARGET::detail
