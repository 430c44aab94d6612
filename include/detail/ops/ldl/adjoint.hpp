// The adjoint of the factorisation A = P L D Lᴴ Pᵀ.
// With P and the blocks of D held constant, L⁻¹ Pᵀ dA P L⁻ᴴ = Ω D + dD + D Ωᴴ, where Ω = L⁻¹ dL lies below the blocks.
// So Ā = P herm(L⁻ᴴ S L⁻¹) Pᵀ, where S is D̄ within the blocks, (Lᴴ L̄) D⁻¹ below them, and zero above them.
// For a complex symmetric A it is P sym(L⁻ᴴ S conj(L)⁻¹) Pᵀ, with D⁻ᴴ in S.
#pragma once

#include "op.hpp"
#include "solve_adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, bool Hermitian, class Space>
struct rule<ldl_op<T, Hermitian>, Space> {
    using op = ldl_op<T, Hermitian>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        using matrices = lazy<T, dynamic, dynamic, Space>;
        const backward<T, Space> b(step);
        const bool uses_l = b.has_cotangent(op::l), uses_d = b.has_cotangent(op::d);
        if (!uses_l && !uses_d) return;
        const auto p = b.output(op::p), d = b.output(op::d);
        const auto blocks = diagonal_blocks(d);
        const matrices lh = conj_transpose(b.output(op::l)), none = zeros<T>(d.shape());
        const matrices l_bar = uses_l ? matrices(where(blocks, 0, tril(b.cotangent(op::l), -1))) : none;
        const matrices d_bar = uses_d ? matrices(where(blocks, b.cotangent(op::d), 0)) : none;

        matrices s = d_bar;
        if (uses_l) {
            const matrices below = where(blocks, 0, product(lh, l_bar, {false, lanes::part::lower}));
            // A solve from the left gives the (conjugate) transpose of the term (Lᴴ L̄) D⁻¹. That serves as well, since
            // only the Hermitian or symmetric part of S matters.
            const solve_block_diagonal_op<T, Hermitian> inverse{{{.caller = "ldl", .silent = true}}, true};
            const matrices above =
                solve_block_diagonal(inverse, conj_transposed_blocks<Hermitian>(d), reflected<Hermitian>(below));
            s = uses_d ? matrices(s + above) : above;
        }
        const auto half = substitute_silently(lh, s, unit_upper);
        const auto a_bar = symmetrised<Hermitian>(
            matmul(p, substitute_silently(lh, reflected<Hermitian>(half), unit_upper), transpose(p)));

        const auto failed = untracked<bool, Space>(make_matrix_node<Space, false>(
            ldl_verdict_op<T>{}, {to_value<Space>(d), value_as<T, Space>(l_bar), value_as<T, Space>(d_bar)},
            {result<bool>(with_matrix(d.shape(), 1, 1))}));
        b.add(op::a, fail_where(failed, {"ldl", "has a zero pivot, after which its factors have no derivative"},
                                zero_guard(a_bar, l_bar, d_bar)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
