// Triangular systems.
#pragma once

#include "kernel.hpp"
#include "../matrix_op.hpp"

namespace ream {

/// Which triangle of a matrix is read. A unit triangle has ones on its diagonal, which is not read.
struct triangle_kind {
    detail::lanes::part part;
    bool unit;

    [[nodiscard]] REAM_PER_TARGET constexpr triangle_kind transposed() const noexcept {
        using enum detail::lanes::part;
        return {part == lower ? upper : lower, unit};
    }
};
inline constexpr triangle_kind lower{detail::lanes::part::lower, false};
inline constexpr triangle_kind upper{detail::lanes::part::upper, false};
inline constexpr triangle_kind unit_lower{detail::lanes::part::lower, true};
inline constexpr triangle_kind unit_upper{detail::lanes::part::upper, true};

inline namespace REAM_TARGET {
namespace detail {

template <class T>
struct solve_triangular_op : matrix_op<T, true> {
    static constexpr const char* name = "solve_triangular";
    triangle_kind triangle;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        lanes::substitute(m[0], m[1], m[2], triangle.part, triangle.unit);
        return lanes::judge_triangle(m[0], m[2], triangle.part, triangle.unit);
    }

    static constexpr int operands = 4;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[1].cols > 0 ? m[0].rows : 0; }
    template <int N, class V>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m) const {
        return lanes::solve_triangular_unrolled<N>(m[0], m[1], m[2], triangle.part, triangle.unit);
    }

    static bool interleaves(const lanes::matrix_layout* m) { return m[1].cols == 1; }
    template <int Packs, class V>
    REAM_INLINE void interleaved(const lanes::frame<V>& m, const lanes::index* next) const {
        lanes::solve_triangular_interleaved<Packs>(m, next, triangle.part, triangle.unit);
    }
};

template <class A, class B>
[[nodiscard]] auto substitute(const failure_label& label, const char* name, const A& t, const B& b,
                              triangle_kind triangle) {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream: the matrix of a linear system must be square");
    static_assert(may_equal(A::static_rows, B::static_rows), "ream: b must have the rows of the system's matrix");
    require_square(label.caller, name, t.shape());
    const shape s = solution_shape(label.caller, name, t.shape(), b.shape());
    return term<T, space, tracked, known_of(A::static_rows, B::static_rows), B::static_cols>(
        make_matrix_node<space, tracked>(solve_triangular_op<T>{{label}, triangle},
                                         {value_as<T, space>(t), value_as<T, space>(b)}, {result<T>(s)}));
}

/// For rules: a singular t gives NaN and no error, so that a zero cotangent can still cancel it.
template <class A, class B>
[[nodiscard]] auto substitute_silently(const A& t, const B& b, triangle_kind triangle) {
    return substitute({.caller = "solve_triangular", .silent = true}, "t", t, b, triangle);
}

}  // namespace detail

/// The x with t x = b, reading one triangle of t. A zero on the diagonal fails, as does NaN or infinity in the
/// triangle; in b they only propagate.
template <matrix_expression T, matrix_expression B>
auto solve_triangular(const T& t, const B& b, triangle_kind triangle) {
    return detail::substitute({"solve_triangular", "is singular"}, "t", t, b, triangle);
}

}  // namespace REAM_TARGET
}  // namespace ream
