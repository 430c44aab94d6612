// The CUDA lowering of `discard_singular_op`, with a thread for each element.
#pragma once

#include <cstdint>

#include "../../cuda/staging.hpp"
#include "singular_op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct lowering<discard_singular_op<T>> {
    static void run(const discard_singular_op<T>& /*op*/, job& j) {
        using op = discard_singular_op<T>;
        copy(j, j.operand(op::first_zero), j.operands().end()[-1]);
        copy_out(j, operand<T>(j, op::any_lu), operand<T>(j, op::lu));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
