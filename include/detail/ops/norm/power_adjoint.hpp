// The adjoint of the p-norm y = (Σ aᵖ)^(1/p): ā = ȳ (a / y)^(p - 1). It is taken as 0 at the kinks, which are where y
// is 0 and, for p < 1, where a is 0.
#pragma once

#include <cstddef>
#include <limits>

#include "../../autodiff/pieces.hpp"
#include "../../expr/stepwise.hpp"
#include "power_op.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
struct rule<power_norm_op<R>, Space> {
    using op = power_norm_op<R>;
    using reals = term<R, Space, true>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        note_kink(step, &resolve);
        const backward<R, Space> b(step);
        b.add(op::a, scaled(b.cotangent(op::y), slope(b.input(op::a), b.output(op::y), b.template op<op>().p)));
    }

private:
    static reals slope(const reals& a, const reals& y, R p) {
        // Where y is 0, so is a, and a / ∞ gives the 0. One select for each norm is cheaper than one for each entry.
        if (p >= 2)
            return power_of_ratio(a, reals(stepwise<Space>(where(y == R(0), std::numeric_limits<R>::infinity(), y))),
                                  p - 1);
        if (p > 1) return reals(stepwise<Space>(where(y == R(0), R(0), power_of_ratio(a, y, p - 1))));
        return reals(stepwise<Space>(where(y == R(0) || a == R(0), R(0), power_of_ratio(y, a, 1 - p))));
    }

    /// The pieces at y = 0. There the norm is a cone over the entries that are zero, and each side takes the plane that
    /// is tangent to the cone at its nearby point.
    static void resolve(const node& n, std::span<const sided_value> inputs, sided_value& y) {
        const R p = n.parameters<op>().p;
        const axis_set axes = ~long_axes(y.as[0].shape());
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const reals a(inputs[1].as[side]), length(y.as[side]);
            const value near =
                stepwise<Space>(where(a == R(0), reals(inputs[1].near(side)), std::numeric_limits<R>::infinity()));
            const reals tilt = slope(reals(near), reals(power_norm<R, Space, false>(near, p, axes)), p);
            const reals weights(make_constant(stepwise<Space>(where(length == R(0) && isfinite(tilt), tilt, R(0)))));
            const reals plane(reduce_value<lanes::add_fn, R, Space, true>(stepwise<Space>(weights * a), axes));
            y.as[side] =
                make_equivalent(&cotangents_of<R, Space>::algebra, y.as[side], stepwise<Space>(length + plane));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
