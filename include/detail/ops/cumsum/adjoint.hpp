// The adjoint of a running sum is the running sum from the other end.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<cumsum_op<T>, Space> {
    using op = cumsum_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(op::x, cumsum_of_columns<T>(b.cotangent(op::y), !b.template op<op>().upwards));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
