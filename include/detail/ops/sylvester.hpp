// Sylvester and Lyapunov equations.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>

#include "../lanes/each_lane.hpp"
#include "sylvester/refinement.hpp"
#include "sylvester/singularity.hpp"
#include "matmul/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Operands: A; the triangle, the vectors, their inverse and the labels of the blocks; five workspaces.
template <class T>
struct schur_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "schur";
    lanes::sylvester_kind equation;

    template <class Operands>
    [[nodiscard]] REAM_INLINE lanes::balanced_schur<V> method(const Operands& m,
                                                              lanes::schur_reduction<V> reduction) const {
        return {equation,
                m[0],
                {m[1], m[2], m[3]},
                m.template as<std::int32_t>(4),
                m.template as<std::int32_t>(5),
                m.template as<real_t<T>>(6),
                reduction};
    }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [this](const lanes::lane_operands<Lanes>& one) {
            return method(one, {one.workspace(8), one.workspace(9).transposed()})
                .by_francis_steps(one.template as<lanes::complex_of<V>>(7));
        });
    }
};

/// Only its status is wanted. Operands: the triangle, labels and status of A, then of B; four complex columns of work.
template <class T>
struct sylvester_singularity_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "sylvester_singularity";
    lanes::sylvester_kind equation;
    /// B is Aᴴ, so exchanging them would repeat the test.
    bool lyapunov;

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [form = equation, once = lyapunov](const lanes::lane_operands<Lanes>& one) -> int {
            const int left = one.template as<std::int32_t>(2)(0, 0), right = one.template as<std::int32_t>(5)(0, 0);
            if (left != 0 || right != 0) return left != 0 ? left : right;
            const auto work = one.template as<lanes::complex_of<V>>(6);
            const lanes::labelled_triangle<V> a{one[0], one.template as<std::int32_t>(1),
                                                work.block(0, 2, work.rows, 1)};
            const lanes::labelled_triangle<V> b{one[3], one.template as<std::int32_t>(4),
                                                work.block(0, 3, work.rows, 1)};
            a.find_eigenvalues();
            b.find_eigenvalues();
            return a.may_cancel(b, form, work) || (!once && b.may_cancel(a, form, work)) ? status_undefined : 0;
        });
    }
};

/// Operands: two triangles, the right side, the status so far; then the solution and a workspace.
template <class T>
struct triangular_sylvester_op : matrix_op<T, true> {
    static constexpr const char* name = "triangular_sylvester";
    lanes::sylvester_kind equation;

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [form = equation](const lanes::lane_operands<Lanes>& one) {
            const lanes::triangular_sylvester<lanes::lane<T, 1>> system{form, one[0], one[1], one[2], one[4], one[5]};
            return system.solve(one.template as<std::int32_t>(3)(0, 0));
        });
    }
};

/// Operands: A, its triangle, vectors and their inverse; the same of B; C, X and its status; then X and a workspace.
template <class T>
struct refine_sylvester_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "refine_sylvester";
    lanes::sylvester_kind equation;

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        lanes::copy(m[9], m[11]);
        return lanes::each_lane(m, [form = equation](const lanes::lane_operands<Lanes>& one) {
            const lanes::sylvester_refinement<V> refine(form, {one[0], {one[1], one[2], one[3]}},
                                                        {one[4], {one[5], one[6], one[7]}}, one[8], one[11],
                                                        one.workspace(12));
            const int status = refine(one.template as<std::int32_t>(10)(0, 0));
            if (status != 0) lanes::fill(one[11], lanes::poison<V>());
            return status;
        });
    }
};

/// Arguments: C, the status of the coefficients, and the members of the `schur_factors` of A and then of B.
template <class T>
struct sylvester_op : composite_op<T, true> {
    static constexpr const char* name = "sylvester";
    failure_label label;
    lanes::sylvester_kind equation;
};

/// matrix = vectors triangle inverse. A gradient flows only through `matrix`.
struct schur_factors {
    value matrix, triangle, vectors, inverse;
};

/// The factors of a coefficient, and what else it takes to tell whether an equation is singular.
template <class T, class Space>
struct sylvester_coefficient {
    schur_factors factors;
    value labels, status;

    [[nodiscard]] static sylvester_coefficient of(const char* caller, lanes::sylvester_kind equation, const value& a) {
        const shape s = a.shape(), column = with_matrix(s, rows(s), 1), three_columns = with_matrix(s, rows(s), 3);
        const value form =
            make_matrix_node<Space, false>(schur_op<T>{{{caller}}, equation}, {a},
                                           {result<T>(s), result<T>(s), result<T>(s), result<std::int32_t>(column),
                                            result<std::int32_t>(three_columns), result<real_t<T>>(three_columns),
                                            result<std::complex<real_t<T>>>(column), result<T>(s), result<T>(s)});
        return {{a, form, form.sibling(1), form.sibling(2)}, form.sibling(3), status_value(form)};
    }

    /// The same for Aᴴ: reversing the order of the vectors makes the triangle an upper one again.
    template <bool Tracked>
    [[nodiscard]] sylvester_coefficient conjugate_transposed() const {
        const auto adjoint_of = [](const value& x) { return to_value<Space>(conj_transpose(untracked<T, Space>(x))); };
        return {
            {to_value<Space>(conj_transpose(term<T, Space, Tracked>(factors.matrix))),
             reversed<T>(reversed<T>(adjoint_of(factors.triangle), row_axis), column_axis),
             reversed<T>(adjoint_of(factors.inverse), column_axis), reversed<T>(adjoint_of(factors.vectors), row_axis)},
            reversed<std::int32_t>(labels, row_axis),
            status};
    }

    /// The status of every equation with this A and that B, whatever its right side.
    [[nodiscard]] value status_with(const sylvester_coefficient& b, const char* caller, lanes::sylvester_kind equation,
                                    bool lyapunov) const {
        const shape left = factors.matrix.shape(), right = b.factors.matrix.shape();
        const shape work = common_batch(caller, left, right, std::max(rows(left), rows(right)), 4);
        return status_value(make_matrix_node<Space, false>(
            sylvester_singularity_op<T>{{{.caller = caller, .silent = true}}, equation, lyapunov},
            {factors.triangle, labels, status, b.factors.triangle, b.labels, b.status},
            {result<std::complex<real_t<T>>>(work)}));
    }

private:
    template <class U>
    [[nodiscard]] static value reversed(const value& x, int axis) {
        const std::int64_t n = extent(x.shape(), axis);
        return view_value<U, Space, false>(x, slice_recipe(x.shape(), axis, n - 1, n, -1));
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value solve_by_schur(const failure_label& label, lanes::sylvester_kind equation, const schur_factors& a,
                                   const schur_factors& b, const value& status, const value& c) {
    const auto between = [](const value& left, const value& middle, const value& right) {
        using matrices = term<T, Space, false>;
        return to_value<Space>(matmul(matrices(left), matrices(middle), matrices(right)));
    };
    const value turned = between(a.inverse, c, b.vectors);
    const shape s = turned.shape();
    const value y = make_matrix_node<Space, false>(
        triangular_sylvester_op<T>{{{.caller = label.caller, .silent = true}}, equation},
        {a.triangle, b.triangle, turned, status}, {result<T>(s), result<T>(with_matrix(s, rows(s), 2))});
    const value x =
        make_matrix_node<Space, false>(refine_sylvester_op<T>{{label}, equation},
                                       {a.matrix, a.triangle, a.vectors, a.inverse, b.matrix, b.triangle, b.vectors,
                                        b.inverse, c, between(a.vectors, y, b.inverse), status_value(y)},
                                       {result<T>(s), result<T>(with_matrix(s, 3 * rows(s) + 2, cols(s) + 4))});
    return make_composite_node<Space, Tracked>(
        sylvester_op<T>{{}, label, equation}, {x, status_value(x)},
        {c, status, a.matrix, a.triangle, a.vectors, a.inverse, b.matrix, b.triangle, b.vectors, b.inverse});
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
    const auto left = sylvester_coefficient<T, space>::of(label.caller, equation, value_as<T, space>(a));
    const auto right = left.template conjugate_transposed<tracked>();
    return term<T, space, tracked, known_of(n, C::static_rows), known_of(n, C::static_cols)>(
        solve_by_schur<T, space, tracked>(label, equation, left.factors, right.factors,
                                          left.status_with(right, label.caller, equation, true),
                                          value_as<T, space>(c)));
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
    constexpr failure_label label{"solve_sylvester",
                                  "has an eigenvalue in common with -b, so no solution is unique to working precision"};
    require_sylvester_shapes(label.caller, a.shape(), b.shape(), c.shape());
    constexpr auto equation = lanes::sylvester_kind::continuous;
    const auto left = sylvester_coefficient<T, space>::of(label.caller, equation, value_as<T, space>(a));
    const auto right = sylvester_coefficient<T, space>::of(label.caller, equation, value_as<T, space>(b));
    return term<T, space, tracked, known_of(A::static_rows, C::static_rows), known_of(B::static_cols, C::static_cols)>(
        solve_by_schur<T, space, tracked>(label, equation, left.factors, right.factors,
                                          left.status_with(right, label.caller, equation, false),
                                          value_as<T, space>(c)));
}

/// The x with a x + x aᴴ = c. All of c is read, and it need not be Hermitian.
template <matrix_expression A, matrix_expression C>
auto solve_lyapunov(const A& a, const C& c) {
    return detail::solve_lyapunov_as(
        {"solve_lyapunov", "has eigenvalues with p + conj(q) = 0, so no solution is unique to working precision"},
        detail::lanes::sylvester_kind::continuous, a, c);
}

/// The x with x = a x aᴴ + c. All of c is read, and it need not be Hermitian.
template <matrix_expression A, matrix_expression C>
auto solve_discrete_lyapunov(const A& a, const C& c) {
    return detail::solve_lyapunov_as(
        {"solve_discrete_lyapunov",
         "has eigenvalues with p conj(q) = 1, so no solution is unique to working precision"},
        detail::lanes::sylvester_kind::discrete, a, c);
}

}  // namespace ream::inline REAM_TARGET
