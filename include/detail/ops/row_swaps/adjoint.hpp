// Y = Pᵀ X: X̄ = P Ȳ.
#pragma once

#include "op.hpp"
#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<row_swaps_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto& op = b.template op<row_swaps_op<T>>();
        const swap_order back = op.order == swap_order::apply ? swap_order::undo : swap_order::apply;
        b.add(0, zero_guard(swap_rows(op, b.cotangent(), step.input(1), back), b.cotangent()));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
