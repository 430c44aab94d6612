// The adjoint of the Cholesky factorisation:
// Ā = herm(L⁻ᴴ Φ(Lᴴ L̄) L⁻¹), where Φ is the lower triangle with its diagonal halved (Murray, "Differentiation of the
// Cholesky decomposition", 2016). Ā is Hermitian: it is the gradient along Hermitian changes of A.
#pragma once

#include "../solve_triangular/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
[[nodiscard]] auto phi(const term<T, Space, true>& x) {
    return 0.5 * (tril(x) + tril(x, -1));
}

/// T⁻¹ X T⁻ᴴ.
template <class T, class Space, class X>
[[nodiscard]] auto solve_both_sides(const term<T, Space, true>& t, const X& x, triangle_kind triangle) {
    return conj_transpose(substitute_silently(t, conj_transpose(substitute_silently(t, x, triangle)), triangle));
}

template <class T, class Space>
struct rule<cholesky_op<T>, Space> {
    using op = cholesky_op<T>;

    /// Above this order the formula, run on BLAS, beats `cholesky_adjoint_op`, though that kernel does a sixth of the
    /// work.
    static constexpr std::int64_t largest_fused = 64;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto l = b.output(op::l), l_bar = b.cotangent(op::l);
        if (rows(l.shape()) <= largest_fused) {
            const term<T, Space, true> a_bar(make_matrix_node<Space, true>(
                cholesky_adjoint_op<T>{}, {to_value<Space>(l), to_value<Space>(l_bar)}, {result<T>(l.shape())}));
            return b.add(op::a, zero_guard(a_bar, l_bar));
        }
        const term<T, Space, true> lh(to_value<Space>(conj_transpose(l)));
        b.add(op::a, zero_guard(hermitian_part(solve_both_sides(lh, phi(matmul(lh, tril(l_bar))), upper)), l_bar));
    }
};

// Second derivatives. The node's result G solves tril(2 G L) = tril(L̄). With X = L Φ(L⁻¹ herm(Ḡ) L⁻ᴴ), the cotangent
// of the operand L̄ is X, and the cotangent of L is -tril(2 G X).
template <class T, class Space>
struct rule<cholesky_adjoint_op<T>, Space> {
    using op = cholesky_adjoint_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto l = b.input(op::l), g_bar = b.cotangent(op::a_bar);
        const auto x = zero_guard(matmul(l, phi(solve_both_sides(l, hermitian_part(g_bar), lower))), g_bar);
        b.add(op::l_bar, x);
        if (!b.wants(op::l)) return;
        b.add(op::l, zero_guard(product(b.output(op::a_bar), x + x, {true, lanes::part::lower}), g_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
