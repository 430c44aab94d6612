// X = D⁻¹ B: B̄ = D⁻¹ X̄, and D̄ = -herm(B̄ Xᴴ) within D's blocks, from the rule for a solve (Giles 2008).
#pragma once

#include "../ldl_solve.hpp"
#include "../solve_triangular/adjoint.hpp"
#include "../with_status/adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The mask of the 1 x 1 and 2 x 2 blocks of d.
template <class T, class Space>
[[nodiscard]] auto diagonal_blocks(const term<T, Space, true>& d) {
    const auto below = triu(tril(stop_gradient(d), -1), -1);
    return untracked<bool, Space>(to_value<Space>(below + transpose(below) + eye<T>(rows(d.shape())) != 0));
}

template <class T, class Space>
struct rule<solve_block_diagonal_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto d = b.input(0), x_bar = b.cotangent();
        // The solve keeps its label: a gradient evaluated without the value must still report a singular D.
        const auto b_bar =
            zero_guard(solve_block_diagonal(b.template op<solve_block_diagonal_op<T>>(), d, x_bar), x_bar);
        b.add(1, b_bar);
        if (!b.wants(0)) return;
        const lazy<T, dynamic, dynamic, Space> d_bar =
            hermitian_part(product(b_bar, conj_transpose(b.output()), {true}));
        b.add(0, zero_guard(where(diagonal_blocks(d), d_bar, 0), x_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
