// The adjoints of the solves with LDL factors.
// For X = D⁻¹ B: B̄ = D⁻ᴴ X̄, and D̄ = -herm(B̄ Xᴴ) within D's blocks, from the adjoint of a solve (Giles 2008). For a
// complex symmetric D, the symmetric part takes the place of herm.
#pragma once

#include "../solve_triangular/adjoint.hpp"
#include "../solve_triangular/op.hpp"
#include "../with_status/adjoint.hpp"
#include "solve_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The mask of the 1 x 1 and 2 x 2 blocks of d.
template <class T, class Space>
[[nodiscard]] auto diagonal_blocks(const term<T, Space, true>& d) {
    const auto below = triu(tril(stop_gradient(d), -1), -1);
    return untracked<bool, Space>(to_value<Space>(below + transpose(below) + eye<T>(rows(d.shape())) != 0));
}

/// Dᴴ, with no transpose: D itself if it is Hermitian, and conj(D) if it is complex symmetric.
template <bool Hermitian, class D>
[[nodiscard]] auto conj_transposed_blocks(const D& d) {
    if constexpr (Hermitian) {
        return d;
    } else {
        return conj(d);
    }
}

/// The Hermitian part of X, or else its symmetric part.
template <bool Hermitian, class X>
[[nodiscard]] auto symmetrised(const X& x) {
    const lazy_like<X> shared = x;
    return 0.5 * (shared + reflected<Hermitian>(shared));
}

template <class T, bool Hermitian, class Space>
struct rule<solve_block_diagonal_op<T, Hermitian>, Space> {
    using op = solve_block_diagonal_op<T, Hermitian>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto d = b.input(op::d), x_bar = b.cotangent(op::x);
        // The solve keeps its label: a gradient evaluated without the value must still report a singular D.
        const auto b_bar =
            zero_guard(solve_block_diagonal(b.template op<op>(), conj_transposed_blocks<Hermitian>(d), x_bar), x_bar);
        b.add(op::b, b_bar);
        if (!b.wants(op::d)) return;
        const lazy<T, dynamic, dynamic, Space> d_bar =
            symmetrised<Hermitian>(product(b_bar, conj_transpose(b.output(op::x)), {true}));
        b.add(op::d, zero_guard(where(diagonal_blocks(d), d_bar, 0), x_bar));
    }
};

// For X = A⁻¹ B the formulas are the same, with A in place of D and no restriction to blocks.
template <class T, bool Hermitian, class Space>
struct rule<ldl_solve_op<T, Hermitian>, Space> {
    static void apply(backward_step& step);
};

template <class T, bool Hermitian, class Space>
void rule<ldl_solve_op<T, Hermitian>, Space>::apply(backward_step& step) {
    using op = ldl_solve_op<T, Hermitian>;
    const backward<T, Space> b(step);
    const auto x_bar = b.cotangent(op::x);
    // For a complex symmetric A, A⁻ᴴ X̄ is the conjugate of A⁻¹ conj(X̄).
    const term<T, Space, true> solved(
        solve_by_ldl<T, Hermitian, Space, true>(step.input(op::p), step.input(op::l), step.input(op::d),
                                                to_value<Space>(conj_transposed_blocks<Hermitian>(x_bar))));
    const auto b_bar = zero_guard(conj_transposed_blocks<Hermitian>(solved), x_bar);
    b.add(op::b, b_bar);
    if (!b.wants(op::a)) return;
    b.add(op::a, zero_guard(symmetrised<Hermitian>(product(b_bar, conj_transpose(b.output(op::x)), {true})), x_bar));
}

}  // namespace ream::inline REAM_TARGET::detail
