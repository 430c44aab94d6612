// Sylvester and Lyapunov equations.
#pragma once

#include <complex>

#include "../kernels/sylvester.hpp"
#include "matmul.hpp"

namespace ream {
namespace detail {

/// Operands: A; the triangle, the vectors, and a complex column.
template <class T>
struct schur_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "schur";

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [](const lanes::lane_operands<Lanes>& one) {
            const lanes::schur_reduction<V> form{one.workspace(4), one.workspace(5).transposed()};
            const int status = lanes::schur_form<V>(one[0], form, one.template as<lanes::complex_of<V>>(3));
            lanes::copy(form.h, one[1]);
            lanes::copy(form.z, one[2]);
            return status;
        });
    }
};

/// Operands: two triangles, the right side, the statuses of the triangles; then the solution and a workspace.
template <class T>
struct triangular_sylvester_op : matrix_op<T, true> {
    static constexpr const char* name = "triangular_sylvester";
    lanes::sylvester_kind equation;

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [form = equation](const lanes::lane_operands<Lanes>& one) {
            const int left = one.template as<std::int32_t>(3)(0, 0), right = one.template as<std::int32_t>(4)(0, 0);
            const lanes::triangular_sylvester<lanes::lane<T, 1>> system{form, one[0], one[1], one[2], one[5], one[6]};
            return system.solve(left != 0 ? left : right);
        });
    }
};

/// Arguments: C, and the members of the `schur_factors` of A and then of B.
template <class T>
struct sylvester_op : composite_op<T, true> {
    static constexpr const char* name = "sylvester";
    failure_label label;
    lanes::sylvester_kind equation;
};

/// matrix = vectors triangle vectorsᴴ. A gradient flows only through `matrix`.
template <class T, class Space>
struct schur_factors {
    value matrix, triangle, vectors, status;

    [[nodiscard]] static schur_factors of(const char* caller, const value& a) {
        const shape s = a.shape();
        const value form = make_matrix_node<Space, false>(
            schur_op<T>{{{caller}}}, {a},
            {result<T>(s), result<T>(s), result<std::complex<real_t<T>>>(with_matrix(s, rows(s), 1)), result<T>(s),
             result<T>(s)});
        return {a, form, form.sibling(1), status_value(form)};
    }

    /// The factors of Aᴴ: reversing the order of the vectors makes the triangle an upper one again.
    template <bool Tracked>
    [[nodiscard]] schur_factors conjugate_transposed() const {
        const std::int64_t n = rows(matrix.shape());
        const auto reversed = [n](const value& x, int axis) {
            return view_value<T, Space, false>(x, slice_recipe(x.shape(), axis, n - 1, n, -1));
        };
        const value lower = to_value<Space>(conj_transpose(untracked<T, Space>(triangle)));
        return {to_value<Space>(conj_transpose(term<T, Space, Tracked>(matrix))),
                reversed(reversed(lower, row_axis), column_axis), reversed(vectors, column_axis), status};
    }
};

template <bool Tracked, class T, class Space>
[[nodiscard]] value solve_by_schur(const failure_label& label, lanes::sylvester_kind equation,
                                   const schur_factors<T, Space>& a, const schur_factors<T, Space>& b, const value& c) {
    using matrices = term<T, Space, false>;
    const matrices u(a.vectors), v(b.vectors);
    const value turned = to_value<Space>(matmul(conj_transpose(u), matrices(c), v));
    const shape s = turned.shape();
    const value y = make_matrix_node<Space, false>(triangular_sylvester_op<T>{{label}, equation},
                                                   {a.triangle, b.triangle, turned, a.status, b.status},
                                                   {result<T>(s), result<T>(with_matrix(s, rows(s), 2))});
    return make_composite_node<Space, Tracked>(
        sylvester_op<T>{{}, label, equation},
        {to_value<Space>(matmul(u, matrices(y), conj_transpose(v))), status_value(y)},
        {c, a.matrix, a.triangle, a.vectors, a.status, b.matrix, b.triangle, b.vectors, b.status});
}

inline void require_sylvester_shapes(const char* caller, const shape& a, const shape& b, const shape& c) {
    require_square(caller, "a", a);
    require_square(caller, "b", b);
    require_matrices(caller, "c", c);
    if (rows(c) != rows(a) || cols(c) != rows(b)) {
        fail(caller, "c must hold ", rows(a), " x ", rows(b), " matrices, but has shape ", c);
    }
    (void)common_batch(caller, common_batch(caller, a, b, rows(a), rows(b)), c, 1, 1);
}

template <class A, class C>
[[nodiscard]] auto solve_lyapunov_as(const failure_label& label, lanes::sylvester_kind equation, const A& a,
                                     const C& c) {
    using T = inexact_t<common_t<A, C>>;
    using space = space_of<A, C>;
    constexpr bool tracked = any_tracked<A, C>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    static_assert(may_equal(A::static_rows, A::static_cols), "ream: the a of a Lyapunov equation must be square");
    static_assert(may_equal(n, C::static_rows) && may_equal(n, C::static_cols), "ream: c must have the extents of a");
    require_sylvester_shapes(label.caller, a.shape(), a.shape(), c.shape());
    const auto factors = schur_factors<T, space>::of(label.caller, value_as<T, space>(a));
    return term<T, space, tracked, known_of(n, C::static_rows), known_of(n, C::static_cols)>(solve_by_schur<tracked>(
        label, equation, factors, factors.template conjugate_transposed<tracked>(), value_as<T, space>(c)));
}

}  // namespace detail

/// The x with a x + x b = c. It fails if an eigenvalue of a and one of b add up to zero, to working precision.
template <matrix_expression A, matrix_expression B, matrix_expression C>
auto solve_sylvester(const A& a, const B& b, const C& c) {
    using namespace detail;
    using T = inexact_t<common_t<A, B, C>>;
    using space = space_of<A, B, C>;
    constexpr bool tracked = any_tracked<A, B, C>;
    static_assert(may_equal(A::static_rows, A::static_cols) && may_equal(B::static_rows, B::static_cols),
                  "ream::solve_sylvester: a and b must be square");
    static_assert(may_equal(A::static_rows, C::static_rows) && may_equal(B::static_cols, C::static_cols),
                  "ream::solve_sylvester: c must have the rows of a and the columns of b");
    constexpr failure_label label{"solve_sylvester", "has an eigenvalue in common with -b, so no solution is unique"};
    require_sylvester_shapes(label.caller, a.shape(), b.shape(), c.shape());
    const auto left = schur_factors<T, space>::of(label.caller, value_as<T, space>(a));
    const auto right = schur_factors<T, space>::of(label.caller, value_as<T, space>(b));
    return term<T, space, tracked, known_of(A::static_rows, C::static_rows), known_of(B::static_cols, C::static_cols)>(
        solve_by_schur<tracked>(label, lanes::sylvester_kind::continuous, left, right, value_as<T, space>(c)));
}

/// The x with a x + x aᴴ = c. All of c is read, and it need not be Hermitian.
template <matrix_expression A, matrix_expression C>
auto solve_lyapunov(const A& a, const C& c) {
    return detail::solve_lyapunov_as(
        {"solve_lyapunov", "has eigenvalues with p + conj(q) = 0, so no solution is unique"},
        detail::lanes::sylvester_kind::continuous, a, c);
}

/// The x with x = a x aᴴ + c. All of c is read, and it need not be Hermitian.
template <matrix_expression A, matrix_expression C>
auto solve_discrete_lyapunov(const A& a, const C& c) {
    return detail::solve_lyapunov_as(
        {"solve_discrete_lyapunov", "has eigenvalues with p conj(q) = 1, so no solution is unique"},
        detail::lanes::sylvester_kind::discrete, a, c);
}

}  // namespace ream
