// Adjoints of the reductions.
#pragma once

#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Function, class T, class Space>
struct rule<reduce_op<Function, T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto x = b.input(0);
        if constexpr (reduce_op<Function, T>::is_sum) {
            b.add(0, broadcast_to(b.cotangent(), x.shape()));
        } else {
            // The entries that tie for the extreme share its cotangent evenly.
            const auto chosen = stop_gradient(where(x == b.output() || isnan(x), T(1), T(0)));
            const auto ties = reduce<lanes::add_fn, T>(chosen, b.template op<reduce_op<Function, T>>().axes);
            b.add(0, where(chosen != 0, b.cotangent() / ties, 0));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail
