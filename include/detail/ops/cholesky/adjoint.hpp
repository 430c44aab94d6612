// Ā = herm(L⁻ᴴ Φ(Lᴴ L̄) L⁻¹), where Φ is the lower triangle with its diagonal halved (Murray, "Differentiation of the
// Cholesky decomposition", 2016). Ā is Hermitian: it is the gradient along Hermitian changes of A.
#pragma once

#include "op.hpp"
#include "../solve_triangular/adjoint.hpp"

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
    /// Beyond this, the formula on BLAS beats a kernel that does a sixth of its work.
    static constexpr std::int64_t largest_fused = 64;

    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto l = b.output(), l_bar = b.cotangent();
        if (rows(l.shape()) <= largest_fused) {
            const term<T, Space, true> a_bar(make_matrix_node<Space, true>(
                cholesky_adjoint_op<T>{}, {to_value<Space>(l), to_value<Space>(l_bar)}, {result<T>(l.shape())}));
            return b.add(0, zero_guard(a_bar, l_bar));
        }
        const term<T, Space, true> lh(to_value<Space>(conj_transpose(l)));
        b.add(0, zero_guard(hermitian_part(solve_both_sides(lh, phi(matmul(lh, tril(l_bar))), upper)), l_bar));
    }
};

// G solves tril(2 G L) = tril(L̄). With X = L Φ(L⁻¹ herm(Ḡ) L⁻ᴴ), L̄ gets X and L gets -tril(2 G X).
template <class T, class Space>
struct rule<cholesky_adjoint_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto l = b.input(0), g_bar = b.cotangent();
        const auto x = zero_guard(matmul(l, phi(solve_both_sides(l, hermitian_part(g_bar), lower))), g_bar);
        b.add(1, x);
        if (b.wants(0)) b.add(0, zero_guard(product(b.output(), x + x, {true, lanes::part::lower}), g_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
