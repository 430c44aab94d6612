// n = ‖x‖: x̄ = n̄ x / n, and 0 at x = 0.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<norm_op<T>, Space> {
    using op = norm_op<T>;

    static void apply(backward_step& step) {
        const backward<real_t<T>, Space> b(step);
        b.add(op::x, scaled(b.cotangent(op::y), divided(b.template input<T>(op::x), b.output(op::y))));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
