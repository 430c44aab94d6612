// The adjoint of the LU factorisation:
// Ā = P L⁻ᴴ (stril(Lᴴ L̄) + triu(Ū Uᴴ)) U⁻ᴴ, with P held constant, where stril is the strict lower triangle (de Hoog,
// Anderssen and Lukas, "Differentiation of matrix functionals using triangular factorization", 2011). The wide and tall
// forms follow Axen, "Differentiating the LU decomposition", 2021.
#pragma once

#include "../../../ream/core/grad.hpp"
#include "../guards/dropped_op.hpp"
#include "../row_swaps/adjoint.hpp"
#include "../solve_triangular/adjoint.hpp"
#include "../with_status/adjoint.hpp"
#include "backward_op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Pᵀ Ā, from the packed factors f and their cotangent g. A matrix with a zero pivot fails under `label`.
template <class T, class Space>
[[nodiscard]] auto lu_adjoint_formula(const failure_label& label, const term<T, Space, true>& f,
                                      const term<T, Space, true>& g) {
    using matrices = lazy<T, dynamic, dynamic, Space>;
    const std::int64_t m = rows(f.shape()), n = cols(f.shape()), k = std::min(m, n);
    const matrices head = block(f, 0, 0, k, k), head_h = conj_transpose(head);
    const auto over_l = [&](const matrices& x) -> matrices { return substitute_silently(head_h, x, unit_upper); };
    const auto over_u = [&](const matrices& x) -> matrices {
        return conj_transpose(substitute(label, "u", head, conj_transpose(x), upper));
    };
    const auto square = [&](const matrices& l_bar, const matrices& u_bar) {
        const matrices left = l_bar + matmul(triu(head_h, 1), l_bar);
        return over_u(over_l(tril(left, -1) + triu(matmul(u_bar, tril(head_h)))));
    };
    const matrices g_head = block(g, 0, 0, k, k);
    if (m == n) return square(tril(g_head, -1), triu(g_head));
    if (m < n) {
        const matrices t = over_l(block(g, 0, k, m, n - k));
        const matrices l_bar = g_head - matmul(t, conj_transpose(block(f, 0, k, m, n - k)));
        return matrices(concat(square(tril(l_bar, -1), triu(g_head)), t, -1));
    }
    const matrices t = over_u(block(g, k, 0, m - k, n));
    const matrices u_bar = g_head - matmul(conj_transpose(block(f, k, 0, m - k, n)), t);
    return matrices(concat(square(tril(g_head, -1), triu(u_bar)), t, -2));
}

template <class T, class Space>
struct rule<lu_factor_op<T>, Space> {
    using op = lu_factor_op<T>;

    /// Above this order the formula, run on BLAS, beats `reverse_elimination_op`, though that kernel does a fifth of
    /// the work.
    static constexpr std::int64_t largest_fused = 64;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const char* caller = b.template op<op>().caller;
        const value f = to_value<Space>(b.output(op::lu)), g = to_value<Space>(b.cotangent(op::lu));
        const value guarded =
            make_matrix_node<Space, false>(pivot_guard_op<T>{{{caller, "is singular and has no derivative"}}},
                                           {ignoring_zero_pivots(f, g), f, g}, {result<T>(f.shape())});
        const term<T, Space, true> swapped(
            make_composite_node<Space, true>(lu_adjoint_op<T>{{}, caller}, {guarded}, {f, g}));
        b.add(op::a, zero_guard(swap_rows(trusted_swaps, swapped, f.sibling(op::pivots), swap_order::undo),
                                b.cotangent(op::lu)));
    }

private:
    /// Pᵀ Ā, with 1 in place of each zero pivot. Wherever the derivative exists, it does not depend on such a pivot.
    static value ignoring_zero_pivots(const value& f, const value& g) {
        const shape s = f.shape();
        if (std::min(rows(s), cols(s)) <= largest_fused) {
            return make_matrix_node<Space, false>(reverse_elimination_op<T>{}, {g, f}, {result<T>(s)});
        }
        const auto packed = untracked<T, Space>(f);
        const term<T, Space, true> regular(to_value<Space>(where(packed == T(0), eye<T>(rows(s), cols(s)), packed)));
        return value_as<T, Space>(lu_adjoint_formula({.silent = true}, regular, term<T, Space, true>(g)));
    }
};

// Higher derivatives differentiate `lu_adjoint_formula`, whichever way the first derivative was computed.
template <class T, class Space>
struct rule<lu_adjoint_op<T>, Space> {
    using op = lu_adjoint_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto formula = [](const auto& f, const auto& g) {
            using matrices = term<T, Space, true>;
            return lu_adjoint_formula({.silent = true}, matrices(value_as<T, Space>(f)),
                                      matrices(value_as<T, Space>(g)));
        };
        const auto singular =
            reduce<lanes::maximum_fn, bool>(stop_gradient(diagonal(b.input(op::lu))) == 0, matrix_axes);
        const auto used = unless_zero(b.input(op::lu_bar), to_value<Space>(singular));
        const auto bar = fail_where(unless_zero(b.cotangent(op::product_bar), to_value<Space>(used)),
                                    {b.template op<op>().caller, "is singular and has no forward or second derivative"},
                                    b.cotangent(op::product_bar));
        const auto [f_bar, g_bar] = ream::vjp(formula, b.input(op::lu), b.input(op::lu_bar)).second(bar);
        b.add(op::lu, zero_guard(f_bar, b.input(op::lu_bar)));
        b.add(op::lu_bar, g_bar);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
