// Ā = U diag(s̄) Vᴴ. It is finite at ties and zeros too, where it is a subgradient of a convex norm.
#pragma once

#include "values_op.hpp"
#include "adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<svdvals_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto factors = decompose_singular(b.template op<svdvals_op<T>>().caller, b.input(0));
        const lazy<T, dynamic, dynamic, Space> s_bar = b.template cotangent<real_t<T>>();
        b.add(0, zero_guard(matmul(factors.u, s_bar * factors.vh), s_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
