// The nodes of the principal square root and logarithm of a general matrix: f(A) = W f(T) W⁻¹, for a Schur form T.
#pragma once

#include <complex>
#include <cstdint>
#include <tuple>

#include "../schur/basis_op.hpp"
#include "../schur/op.hpp"
#include "branch_cut.hpp"
#include "logarithm.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Runs `lanes::branch_cut` on the results of a `schur_factor_op`. The last two slots are workspaces.
template <class T>
struct branch_cut_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "branch_cut";
    enum slot : int { a, triangle, vectors, inverse, coupled, status_so_far, settled, noise, singular, work, columns };
    lanes::principal_kind function;

    [[nodiscard]] auto key() const noexcept { return std::tuple(function); }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [f = function](const lanes::lane_operands<Lanes>& one) {
            const lanes::index_column ends = one.template as<std::int32_t>(coupled);
            lanes::branch_cut<V> cut(one[a], {one[triangle], one[vectors], one[inverse]}, {ends(0, 0), ends(1, 0)},
                                     one.workspace(work), one.template as<lanes::complex_of<V>>(columns));
            lanes::cut_verdict<V> verdict{one.template as<std::int32_t>(status_so_far)(0, 0)};
            if (verdict.status == 0) verdict = cut.settle(f, one[settled]);
            if (verdict.status != 0) lanes::fill(one[settled], lanes::poison<V>());
            one.template as<real_t<T>>(noise).set(0, 0, verdict.noise);
            one.template as<bool>(singular).set(0, 0, verdict.singular);
            return verdict.status;
        });
    }
};

/// Which function to compute, and whether its value or its Fréchet derivative.
struct principal_options {
    lanes::principal_kind function;
    /// The order of the user's matrix. A higher derivative works on block matrices whose order is a multiple of this.
    std::int64_t order;
    bool derivative = false;
};

/// f(T), or else its derivative L(T, E). Without `derivative`, pass T again as e. The workspace is 3n x (n + 3).
template <class T>
struct triangular_function_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "triangular_function";
    enum slot : int { t, e, noise, status_so_far, y, work };
    principal_options options;

    [[nodiscard]] auto key() const noexcept { return std::tuple(options.function, options.order, options.derivative); }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [this](const lanes::lane_operands<Lanes>& one) {
            int status = one.template as<std::int32_t>(status_so_far)(0, 0);
            if (status == 0)
                status = compute(one[t], one[e], one.template as<real_t<T>>(noise)(0, 0), one[y], one.workspace(work));
            if (status != 0) lanes::fill(one[y], lanes::poison<V>());
            return status;
        });
    }

private:
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int compute(lanes::matrix<V> form, lanes::matrix<V> direction,
                                                           real_t<T> neglected, lanes::matrix<V> to,
                                                           lanes::matrix<V> room) const {
        const lanes::index n = form.rows;
        const lanes::matrix<V> x = room.block(0, 0, n, n), slope = room.block(n, 0, n, n);
        const lanes::matrix<V> carried = room.block(0, n, n, 2);
        if (options.derivative) lanes::copy(direction, slope);
        if (options.function == lanes::principal_kind::logarithm) {
            const lanes::inverse_scaling_and_squaring<V> method{x, room.block(2 * n, 0, n, n), carried};
            return options.derivative ? method.derivative(form, options.order, slope, to) : method.logarithm(form, to);
        }
        if (options.derivative && neglected > 0) return status_no_derivative;
        int status = lanes::principal_root(form, neglected, x, room.block(0, n, n, 3));
        if (status == 0 && options.derivative) status = lanes::solve_sylvester_in_place(x, x, slope, carried);
        lanes::copy(options.derivative ? slope : x, to);
        return status;
    }
};

/// Copies x to y, and hands on `status_so_far`. If that is 0 but x is not finite, the matrix fails with an overflow.
template <class T>
struct check_overflow_op : matrix_op<T, true> {
    static constexpr const char* name = "check_overflow";
    static constexpr bool may_overwrite = true;
    enum slot : int { x, status_so_far, y };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        using lanes::any;
        using lanes::select;
        const R earlier =
            lanes::convert<real_t<T>>(m.template as<lanes::lanes_like<V, std::int32_t>>(status_so_far)(0, 0));
        const R status =
            select(earlier != R(0) || lanes::all_finite(m[x]), earlier, lanes::as_lane<V>(status_overflow));
        if (m[x].data != m[y].data) lanes::copy(m[x], m[y]);
        if (any(status != R(0))) lanes::fill_lanes(m[y], status != R(0), lanes::poison<V>());
        return status;
    }
};

/// The Schur factorisation matrix = vectors × triangle × inverse after `branch_cut_op`, with that node's other results.
/// A gradient flows only through `matrix`.
struct settled_schur {
    value matrix, triangle, vectors, inverse, noise, singular, status;
};

/// A composite for f(A), or else for L(A, E). It keeps the `settled_schur` of A for the adjoint to reuse.
template <class T>
struct principal_function_op : composite_op<T, true> {
    static constexpr const char* name = "principal_function";
    enum slot : int { e, a, triangle, vectors, inverse, noise, singular, status_so_far, y };
    const char* caller;
    principal_options options;
};

/// Builds f(A) or L(A, E). A derivative reports no failure, since NaN in a cotangent must only propagate.
template <class T, class Space, bool Tracked>
[[nodiscard]] value apply_principal_function(const failure_label& label, const principal_options& options,
                                             const settled_schur& a, const value& e) {
    const shape s = a.matrix.shape();
    const value turned = options.derivative ? product_between<T, Space>(a.inverse, e, a.vectors) : a.triangle;
    const value f = make_matrix_node<Space, false>(
        triangular_function_op<T>{{{.caller = label.caller, .silent = true}}, options},
        {a.triangle, turned, a.noise, a.status}, {result<T>(s)}, {result<T>(with_matrix(s, 3 * rows(s), rows(s) + 3))});
    value y = product_between<T, Space>(a.vectors, f, a.inverse);
    if (!options.derivative)
        y = make_matrix_node<Space, false>(check_overflow_op<T>{{label}}, {y, status_value(f)}, {result<T>(s)});
    return make_composite_node<Space, Tracked>(
        principal_function_op<T>{{}, label.caller, options}, {y, status_value(options.derivative ? f : y)},
        {e, a.matrix, a.triangle, a.vectors, a.inverse, a.noise, a.singular, a.status});
}

template <class A>
[[nodiscard]] auto principal_function(const failure_label& label, lanes::principal_kind function, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    using schur = schur_factor_op<T>;
    using cut = branch_cut_op<T>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square(label.caller, "a", a.shape());
    const shape s = a.shape(), single = with_matrix(s, 1, 1);
    const value input = value_as<T, space>(a);
    const value form = make_schur_node<T, space, false>({{{.caller = label.caller, .silent = true}}, true}, input);
    const value vectors = form.sibling(schur::vectors), inverse = form.sibling(schur::inverse);
    const value settled = make_matrix_node<space, false>(
        cut{{label}, function}, {input, form, vectors, inverse, form.sibling(schur::coupled), status_value(form)},
        {result<T>(s), result<real_t<T>>(single), result<bool>(single)},
        {result<T>(with_matrix(s, rows(s), rows(s) + 3)), result<std::complex<real_t<T>>>(with_matrix(s, rows(s), 2))});
    const settled_schur factors{input,
                                settled,
                                vectors,
                                inverse,
                                settled.sibling(cut::noise),
                                settled.sibling(cut::singular),
                                status_value(settled)};
    return term<T, space, A::tracked, n, n>(
        apply_principal_function<T, space, A::tracked>(label, {function, rows(s)}, factors, settled));
}

}  // namespace ream::inline REAM_TARGET::detail
