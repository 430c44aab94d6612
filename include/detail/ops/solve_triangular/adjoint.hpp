// X = T⁻¹ B: B̄ = T⁻ᴴ X̄, and T̄ = -B̄ Xᴴ within the triangle that was read (Giles 2008).
#pragma once

#include "op.hpp"
#include "../matmul/adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<solve_triangular_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        // The solve keeps its label: a gradient evaluated without the value must still report a singular T.
        const auto& op = b.template op<solve_triangular_op<T>>();
        const triangle_kind read = op.triangle;
        const auto x_bar = b.cotangent();
        const auto b_bar = zero_guard(substitute(op, "t", conj_transpose(b.input(0)), x_bar, read.transposed()), x_bar);
        b.add(1, b_bar);
        if (!b.wants(0)) return;
        const auto t_bar = zero_guard(product(b_bar, conj_transpose(b.output()), {true, read.part}), x_bar);
        b.add(0, read.unit ? triangle("grad", t_bar, read.part, read.part == lanes::part::lower ? -1 : 1) : t_bar);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
