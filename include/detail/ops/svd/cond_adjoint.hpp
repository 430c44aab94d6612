// The adjoint of the condition number κ = a / b, where a is the largest singular value and b the smallest: ā = κ̄ / b
// and b̄ = -κ ā. A singular matrix has no derivative.
#pragma once

#include "cond_op.hpp"
#include "values_adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
struct rule<cond_op<R>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = cond_op<R>;
        const backward<R, Space> b(step);
        const auto smallest = b.input(op::smallest), kappa_bar = b.cotangent(op::ratio);
        const auto largest_bar =
            fail_where(smallest == 0 && kappa_bar != 0,
                       {"cond", "is singular, so its condition number has no gradient"}, divided(kappa_bar, smallest));
        const lazy<R, dynamic, dynamic, Space> change = scaled(largest_bar, b.output(op::ratio));
        b.add(op::largest, largest_bar);
        b.add(op::smallest, -change);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
