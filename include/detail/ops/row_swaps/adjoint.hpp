// The adjoint of row swaps. For Y = Pᵀ X, X̄ = P Ȳ.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<row_swaps_op<T>, Space> {
    using op = row_swaps_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const op& options = b.template op<op>();
        const swap_order back = options.order == swap_order::apply ? swap_order::undo : swap_order::apply;
        b.add(op::x,
              zero_guard(swap_rows(options, b.cotangent(op::y), step.input(op::pivots), back), b.cotangent(op::y)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
