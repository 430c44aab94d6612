// The adjoint of X = T⁻¹ B: B̄ = T⁻ᴴ X̄, and T̄ = -B̄ Xᴴ within the triangle that was read (Giles 2008).
#pragma once

#include "../matmul/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<solve_triangular_op<T>, Space> {
    using op = solve_triangular_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        // This solve keeps the failure label: a gradient evaluated without the value must still report a singular T.
        const op& options = b.template op<op>();
        const triangle_kind read = options.triangle;
        const auto x_bar = b.cotangent(op::x);
        const auto b_bar =
            zero_guard(substitute(options, "t", conj_transpose(b.input(op::t)), x_bar, read.transposed()), x_bar);
        b.add(op::b, b_bar);
        if (!b.wants(op::t)) return;
        const auto t_bar = zero_guard(product(b_bar, conj_transpose(b.output(op::x)), {true, read.part}), x_bar);
        b.add(op::t, read.unit ? triangle("grad", t_bar, read.part, read.part == lanes::part::lower ? -1 : 1) : t_bar);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
