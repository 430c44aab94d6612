// Adjoints of logsumexp, softmax and log_softmax, in terms of p = softmax(x).
// Where p is nearly 1, the usual formulas cancel and leave only rounding error. Each of them is a projection, so
// applying it twice changes nothing in exact arithmetic, and the second pass removes the error of the first.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// softmax(x) for the adjoint of logsumexp or log_softmax, from the exponentials that the node has kept.
template <class Op, class Space>
[[nodiscard]] auto probabilities(const backward_step& step) {
    using T = typename Op::value_type;
    const axis_set axes = step.n.parameters<Op>().axes;
    const auto inverse = untracked<T, Space>(to_value<Space>(T(1) / untracked<T, Space>(step.input(Op::total))));
    const value p = to_value<Space>(untracked<T, Space>(step.input(Op::weights)) * inverse);
    return term<T, Space, true>(make_composite_node<Space, true>(softmax_op<T>{{}, axes}, {p}, {step.input(Op::x)}));
}

// x̄ = p (p̄ - Σ p p̄). The first pass only subtracts a constant from p̄, which does not change x̄. So that pass need
// not be differentiated with respect to p.
template <class T, class Space>
struct rule<softmax_op<T>, Space> {
    using op = softmax_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const axis_set axes = b.template op<op>().axes;
        const auto centred = [axes](const auto& g, const auto& p) {
            return g - reduce<lanes::add_fn, T>(scaled(g, p), axes);
        };
        const auto p = b.output(op::p);
        const term<T, Space, true> once(to_value<Space>(centred(b.cotangent(op::p), stop_gradient(p))));
        b.add(op::x, scaled(centred(once, p), p));
    }
};

// x̄ = ȳ p.
template <class T, class Space>
struct rule<logsumexp_op<T>, Space> {
    using op = logsumexp_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(op::x, scaled(b.cotangent(op::y), probabilities<op, Space>(step)));
    }
};

// x̄ = ȳ - p Σ ȳ. Since x̄ sums to zero, the second pass subtracts only rounding error, and need not be differentiated
// with respect to p.
template <class T, class Space>
struct rule<log_softmax_op<T>, Space> {
    using op = log_softmax_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const axis_set axes = b.template op<op>().axes;
        const auto balanced = [axes](const auto& g, const auto& p) {
            return g - scaled(reduce<lanes::add_fn, T>(g, axes), p);
        };
        const auto p = probabilities<op, Space>(step);
        const term<T, Space, true> once(to_value<Space>(balanced(b.cotangent(op::y), p)));
        b.add(op::x, balanced(once, stop_gradient(p)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
