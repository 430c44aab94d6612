// The adjoint of the inverse Y = A⁻¹: Ā = -Yᴴ Ȳ Yᴴ (Giles 2008).
#pragma once

#include "../matmul/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<inv_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto yh = conj_transpose(b.output());
        b.add(inv_op<T>::a, zero_guard(product(matmul(yh, b.cotangent()), yh, {.negate = true}), b.cotangent()));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
