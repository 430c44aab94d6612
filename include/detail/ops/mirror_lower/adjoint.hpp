// The adjoint of `mirror_lower`: X̄ = herm(Ȳ). That is the gradient along Hermitian changes of X, which mirroring
// leaves as they are.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<mirror_lower_op<T>, Space> {
    using op = mirror_lower_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(op::x, hermitian_part(b.cotangent(op::y)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
