// The adjoint of a product y = Π x: x̄ᵢ = ȳ conj(the product of the other entries). Differentiating the tree of
// pairwise products of the mantissas (op.hpp) gives those products with no division.
#pragma once

#include "../../autodiff/equivalent.hpp"
#include "../../autodiff/partials.hpp"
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
        // The exponents are applied last, since the product of the other entries may be in range even if y is not.
        const auto exponent = untracked<double, Space>(y.exponent) - untracked<double, Space>(x.exponent);
        const value form = x.joined(others, to_value<Space>(exponent));
        b.add(op::x, scaled(b.cotangent(op::y), differentiated_as<T, Space>(by_kernel(step, form), form)));
    }

    /// The same numbers as `form`, from one kernel. Returns `form` itself if the kernel does not suit the axes, or if
    /// the matrices are large, since a device would give each matrix only one thread.
    [[nodiscard]] static value by_kernel(const backward_step& step, const value& form) {
        constexpr std::int64_t most_entries = 16384;
        const value& x = step.input(op::x);
        if (!folds_within_matrices(x.shape(), step.n.parameters<op>().axes) ||
            rows(x.shape()) * cols(x.shape()) > most_entries)
            return form;
        const value others = make_matrix_node<Space, false>(other_factors_op<T>{}, {x, value(step.n, 0)}, {x.type()});
        return to_value<Space>(conj(untracked<T, Space>(others)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
