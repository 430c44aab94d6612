// The adjoint of X = A⁻¹ B: B̄ = A⁻ᴴ X̄, from the same factors, and Ā = -B̄ Xᴴ (Giles 2008).
// For X = A⁻ᴴ B, it is B̄ = A⁻¹ X̄ and Ā = -X B̄ᴴ.
#pragma once

#include "../matmul/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<solve_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        using op = solve_op<T>;
        const bool plain = b.template op<op>().side == system_side::plain;
        const auto x = b.output(), x_bar = b.cotangent();
        const term<T, Space, true> solved(
            solve_factored<true>(step.input(op::a), balanced_lu<T, Space>::around(step.input(op::lu)),
                                 to_value<Space>(x_bar), plain ? system_side::conj_transposed : system_side::plain));
        const auto b_bar = zero_guard(solved, x_bar);
        b.add(op::b, b_bar);
        if (!b.wants(op::a)) return;
        b.add(op::a,
              zero_guard(product(plain ? b_bar : x, conj_transpose(plain ? x : b_bar), {.negate = true}), x_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
