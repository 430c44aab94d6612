// Each cotangent goes back to the position that its entry came from. Ties follow the stable order, which gives every
// derivative of a function that treats them alike.
#pragma once

#include "../take_along/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<sort_op<T>, Space> {
    using op = sort_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const value& y_bar = step.cotangents[0];
        if (!y_bar || y_bar.shape().size() == 0) return;
        const value positions(step.n, step.n.output_at(op::positions));
        backward<T, Space>(step).add(op::x, along_rows<T, Space, true, true>({.caller = "sort", .silent = true}, y_bar,
                                                                             positions, cols(y_bar.shape())));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
