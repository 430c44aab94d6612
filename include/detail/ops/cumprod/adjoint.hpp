// The adjoints of the running product and of the linear recurrence.
// For yₖ = xₖ yₖ₋₁: x̄ₖ = sₖ conj(yₖ₋₁), where sₖ = ȳₖ + conj(xₖ₊₁) sₖ₊₁. The adjoint of that recurrence is again a
// recurrence. So no derivative of any order divides, and zeros in x need no special care.
#pragma once

#include <cstdint>

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<recurrence_op<T>, Space> {
    using op = recurrence_op<T>;
    using entries = term<T, Space, true>;

    /// Drops the first entry of each row if `drops_first`, and otherwise the last.
    [[nodiscard]] static entries shortened(const entries& x, bool drops_first) {
        return view_of(x, slice_recipe(x.shape(), column_axis, drops_first ? 1 : 0, cols(x.shape()) - 1));
    }

    /// b̄: the recurrence with the factors conj(a), run on ȳ. `backwards` is the direction of this run, which is
    /// opposite to that of the recurrence being differentiated.
    [[nodiscard]] static entries pulled(const entries& a, const entries& y_bar, bool backwards) {
        return entries(make_matrix_node<Space, true>(
            op{{}, backwards}, {to_value<Space>(conj(a)), to_value<Space>(y_bar)}, {result<T>(y_bar.shape())}));
    }

    /// ā, the cotangent of the factors. `backwards` is the direction of the recurrence that gave y.
    [[nodiscard]] static entries of_factors(const entries& b_bar, const entries& y, bool backwards) {
        return entries(to_value<Space>(crossed(shortened(b_bar, !backwards), conj(shortened(y, backwards)))));
    }

    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<recurrence_op<T>, Space>::apply(backward_step& step) {
    const backward<T, Space> b(step);
    const bool backwards = b.template op<op>().backwards;
    const entries b_bar = pulled(b.input(op::a), b.cotangent(op::y), !backwards);
    b.add(op::b, b_bar);
    if (b.wants(op::a)) b.add(op::a, of_factors(b_bar, b.output(op::y), backwards));
}

template <class T, class Space>
struct rule<cumprod_op<T>, Space> {
    using op = cumprod_op<T>;
    using recurrence = rule<recurrence_op<T>, Space>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto s = recurrence::pulled(recurrence::shortened(b.input(op::x), true), b.cotangent(op::y), true);
        b.add(op::x, concat(slice(s, -1, 0, 1), recurrence::of_factors(s, b.output(op::y), false), -1));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
