// The adjoint of a reshape is the reshape back.
#pragma once

#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<reshape_of<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(0, reshape(b.cotangent(), b.input(0).shape()));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
