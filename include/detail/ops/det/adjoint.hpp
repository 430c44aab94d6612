// d = det A: Ā = d̄ C, where C is the conjugated cofactor matrix, which exists at every rank.
#pragma once

#include "../inv/adjoint.hpp"
#include "cofactors_op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<det_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        using op = det_op<T>;
        const auto c = cofactors(step.input(op::a), balanced_lu<T, Space>::around(step.input(op::lu)),
                                 to_value<Space>(b.output()));
        b.add(op::a, scaled(b.cotangent(), c));
    }
};

// C = conj(d) A⁻ᴴ, so Ā = A⁻ᴴ (tr(C̄ᴴ C) I - C̄ᴴ C). The terms cancel as A nears a singular matrix, which then fails.
template <class T, class Space>
struct rule<cofactors_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        using op = cofactors_op<T>;
        const std::int64_t n = rows(step.input(op::a).shape());
        if (n <= 1) return;
        const auto c_bar = b.cotangent();
        const auto k = matmul(conj_transpose(c_bar), b.output());
        const auto a_bar = zero_guard(matmul(conj_transpose(b.input(op::inverse)), trace(k) * eye<T>(n) - k), c_bar);
        const auto marked = untracked<T, Space>(to_value<Space>(zero_guard<false>(b.input(op::poor), c_bar)));
        b.add(op::a, fail_where(marked != T(0), {"det", "is too near singular or out of range for a second derivative"},
                                a_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
