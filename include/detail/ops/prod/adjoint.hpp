// y = Π x: x̄ᵢ = ȳ conj(the product of the others), which the tree of mantissas gives without dividing.
#pragma once

#include "../../autodiff/partials.hpp"
#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <bool Complex>
struct calculus::partials<lanes::ldexp_fn, Complex>
    : calculus::are<calculus::of<lanes::ldexp_fn, calculus::g, calculus::b>> {};

template <class T, class Space>
struct rule<prod_op<T>, Space> {
    using op = prod_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        if (step.input(op::x).shape().size() == 0) return;
        const backward<T, Space> b(step);
        const split_value<T, Space, true> x(step.input(op::x));
        const auto y = x.product(b.template op<op>().axes);
        const seed one{y.mantissa, to_value<Space>(full(y.mantissa.shape(), T(1))), &cotangents_of<T, Space>::algebra};
        const value others = sweep_back({&one, 1}, {&x.mantissa, 1}).gradients.front();
        // The exponents come in last, since the others' product may fit where y does not.
        const auto exponent = untracked<double, Space>(y.exponent) - untracked<double, Space>(x.exponent);
        b.add(op::x, scaled(b.cotangent(op::y), term<T, Space, true>(x.joined(others, to_value<Space>(exponent)))));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
