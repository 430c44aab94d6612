// Ā = U diag(s̄) Vᴴ. It is finite at ties and zeros too, where it is a subgradient of a convex norm.
#pragma once

#include "adjoint.hpp"
#include "values_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<svdvals_op<T>, Space> {
    static void apply(backward_step& step) {
        using op = svdvals_op<T>;
        const backward<T, Space> b(step);
        const auto factors = decompose_singular(b.template op<op>().caller, b.input(op::a));
        const lazy<T, dynamic, dynamic, Space> s_bar = b.template cotangent<real_t<T>>(op::s);
        b.add(op::a, zero_guard(matmul(factors.u, s_bar * factors.vh), s_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
