// C = A B: Ā = C̄ Bᴴ and B̄ = Aᴴ C̄ (Giles, "An extended collection of matrix derivative results", 2008).
#pragma once

#include "op.hpp"
#include "../triangle/op.hpp"
#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<matmul_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto [negate, kept] = b.template op<matmul_op<T>>().options;
        const auto c_bar = kept == lanes::part::whole ? b.cotangent() : triangle("grad", b.cotangent(), kept, 0);
        if (b.wants(0)) b.add(0, zero_guard(product(c_bar, conj_transpose(b.input(1)), {negate}), c_bar));
        if (b.wants(1)) b.add(1, zero_guard(product(conj_transpose(b.input(0)), c_bar, {negate}), c_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
