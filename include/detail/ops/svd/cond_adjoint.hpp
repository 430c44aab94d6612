// κ = a / b for the extreme singular values: ā = κ̄ / b and b̄ = -κ ā. A singular matrix has no derivative.
#pragma once

#include "../cond.hpp"
#include "values_adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
struct rule<cond_op<R>, Space> {
    static void apply(backward_step& step) {
        const backward<R, Space> b(step);
        const auto smallest = b.input(1), kappa_bar = b.cotangent();
        const auto largest_bar =
            fail_where(smallest == 0 && kappa_bar != 0,
                       {"cond", "is singular, so its condition number has no gradient"}, divided(kappa_bar, smallest));
        const lazy<R, dynamic, dynamic, Space> change = scaled(largest_bar, b.output());
        b.add(0, largest_bar);
        b.add(1, -change);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
