// The adjoint of a running sum is the running sum from the other end.
#pragma once

#include "op.hpp"
#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<cumsum_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(0, cumsum_of_columns<T>(b.cotangent(), !b.template op<cumsum_op<T>>().upwards));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
