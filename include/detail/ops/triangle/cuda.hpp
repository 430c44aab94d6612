// The lower or upper triangle of each matrix, a thread per element.
#pragma once

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct triangle_thread {
    batch<T> from, to;
    lanes::part kept;
    index offset;

    REAM_INLINE void operator()(index item, index i, index k) const {
        const bool inside = kept == lanes::part::lower ? k - i <= offset : k - i >= offset;
        to[item].set(i, k, inside ? from[item](i, k) : lanes::lane<T, 1>(false));
    }
};

template <class T>
struct lowering<triangle_op<T>> {
    using slot = typename triangle_op<T>::slot;

    static void run(const triangle_op<T>& op, job& j) {
        const auto to = operand<T>(j, slot::y);
        for_each_element(j, to.rows, to.cols, triangle_thread<T>{operand<T>(j, slot::x), to, op.kept, op.offset});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
