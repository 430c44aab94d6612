// d = det A: Ā = d̄ C, where C is the conjugated cofactor matrix, which exists at every rank.
#pragma once

#include "cofactors_op.hpp"
#include "../../../ream/solve.hpp"
#include "../inv/adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<det_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto c = cofactors(step.input(0), balanced_lu<T, Space>{step.input(1)}, to_value<Space>(b.output()));
        b.add(0, scaled(b.cotangent(), c));
    }
};

// C = conj(d) A⁻ᴴ, so Ā = A⁻ᴴ (tr(C̄ᴴ C) I - C̄ᴴ C). The terms cancel as A nears a singular matrix, which then fails.
template <class T, class Space>
struct rule<cofactors_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const std::int64_t n = rows(step.input(0).shape());
        if (n <= 1) return;
        const auto c_bar = b.cotangent();
        const auto k = matmul(conj_transpose(c_bar), b.output());
        const auto a_bar = zero_guard(matmul(conj_transpose(b.input(1)), trace(k) * eye<T>(n) - k), c_bar);
        const auto marked = untracked<T, Space>(to_value<Space>(zero_guard(b.input(2), c_bar)));
        b.add(0, fail_where(marked != T(0), {"det", "is too near singular or out of range for a second derivative"},
                            a_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
