// The adjoint of the matrix product C = A B: Ā = C̄ Bᴴ and B̄ = Aᴴ C̄ (Giles, "An extended collection of matrix
// derivative results", 2008).
#pragma once

#include "../../autodiff/rule.hpp"
#include "../triangle/op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<matmul_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        using op = matmul_op<T>;
        const auto [negate, kept] = b.template op<op>().options;
        const auto c_bar = kept == lanes::part::whole ? b.cotangent() : triangle("grad", b.cotangent(), kept, 0);
        bool to_a = b.wants(op::a), to_b = b.wants(op::b);
        // In XᵀX and X Xᵀ, one product with C̄ + C̄ᵀ serves both operands. That pays unless C is larger than X.
        if (to_a && to_b && cols(b.input(op::a).shape()) >= rows(c_bar.shape())) {
            to_a = !is_transpose_of(step.input(op::a), step.input(op::b));
            to_b = !is_transpose_of(step.input(op::b), step.input(op::a));
        }
        const bool serves_both = to_a != b.wants(op::a) || to_b != b.wants(op::b);
        const auto factor = serves_both ? term<T, Space, true>(to_value<Space>(c_bar + transpose(c_bar))) : c_bar;
        if (to_a) b.add(op::a, zero_guard(product(factor, conj_transpose(b.input(op::b)), {negate}), c_bar));
        if (to_b) b.add(op::b, zero_guard(product(conj_transpose(b.input(op::a)), factor, {negate}), c_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
