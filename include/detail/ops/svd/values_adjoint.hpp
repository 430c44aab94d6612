// The adjoint of the singular values: Ā = U diag(s̄) Vᴴ. It is finite at ties and zeros too. For a loss that is a
// convex norm, it is a subgradient there.
#pragma once

#include "adjoint.hpp"
#include "values_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<svdvals_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = svdvals_op<T>;
        const backward<T, Space> b(step);
        const auto factors = decompose_singular(b.template op<op>().caller, b.input(op::a));
        const value s(step.n, step.n.output_at(op::s));
        if (s.shape().size() == 0) return;
        const spectrum_steps<T, Space> steps{b.template op<op>().caller, true,
                                             step.input(op::a),          s,
                                             to_value<Space>(factors.u), to_value<Space>(factors.vh)};
        b.add(op::a, term<T, Space, true>(steps.gradient(step.sweep, step.cotangents[s.output()])));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
