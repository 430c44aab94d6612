// C = A B: Ā = C̄ Bᴴ and B̄ = Aᴴ C̄ (Giles, "An extended collection of matrix derivative results", 2008).
#pragma once

#include "../../autodiff/rule.hpp"
#include "../triangle/op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<matmul_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        using op = matmul_op<T>;
        const auto [negate, kept] = b.template op<op>().options;
        const auto c_bar = kept == lanes::part::whole ? b.cotangent() : triangle("grad", b.cotangent(), kept, 0);
        if (b.wants(op::a)) b.add(op::a, zero_guard(product(c_bar, conj_transpose(b.input(op::b)), {negate}), c_bar));
        if (b.wants(op::b)) b.add(op::b, zero_guard(product(conj_transpose(b.input(op::a)), c_bar, {negate}), c_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
