// The lowering of a fused elementwise loop, or of its adjoint: one launch, with a thread for each element.
#pragma once

#include <cstdint>

#include "lowering.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class Op>
struct map_thread {
    Op op;
    strided<Op::slots> slots;

    REAM_INLINE void operator()(index i) const {
        char* at[Op::slots];
        slots.locate(i, at);
        typename Op::template state<1> formula;
        formula.start(op.numbers);
        op.template step<1>(formula, at, ~std::uint64_t{0});
    }
};

template <class Op>
void run_map(job& j, const Op& op, std::span<const strided_layout> operands) {
    strided_layout slots[Op::slots];
    for (int s = 0; s < Op::slots; ++s) slots[s] = operands[op.operand_of(s)];
    order_for_coalescing(slots);
    const map_thread<Op> body{op, strided<Op::slots>(slots)};
    j.launch(body.slots.size(), body);
}

template <>
struct lowering<any_fused_loop> {
    template <class Op>
    static void run(const Op& op, job& j) {
        run_map(j, op, j.operands());
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
