// The adjoint of a view. The cotangent is summed over any broadcast axes, and goes back to where the view's elements
// lie in its base.
#pragma once

#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<view_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const auto& algebra = cotangents_of<T, Space>::algebra;
        const shape& base = step.input(0).shape();
        if (step.cotangents[0].shape().size() == 0) return;
        const axis_map& map = step.n.parameters<axis_map>();
        const value g = reduce_value<lanes::add_fn, T, Space, true>(step.cotangents[0], ~map.drivers());
        if (map.covers(base, g.shape())) {
            step.sums[0]->add(algebra, view_value<T, Space, true>(g, {map.inverse(), base}));
        } else {
            step.sums[0]->add(algebra, piece{g, map});
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail
