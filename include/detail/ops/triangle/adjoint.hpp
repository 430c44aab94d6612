// The adjoint of `tril` and `triu`, which keeps the same triangle of the cotangent.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<triangle_op<T>, Space> {
    using op = triangle_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const op& options = b.template op<op>();
        b.add(op::x, triangle("grad", b.cotangent(op::y), options.kept, options.offset));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
