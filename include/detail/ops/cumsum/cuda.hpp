// Running sums, a thread per column.
#pragma once

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct cumsum_thread {
    batch<T> from, to;
    bool upwards;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        const auto x = from[item].block(0, k, to.rows, 1), y = to[item].block(0, k, to.rows, 1);
        lanes::cumsum(upwards ? x.rows_reversed() : x, upwards ? y.rows_reversed() : y);
    }
};

template <class T>
struct lowering<cumsum_op<T>> {
    using slot = typename cumsum_op<T>::slot;

    static void run(const cumsum_op<T>& op, job& j) {
        const auto to = operand<T>(j, slot::y);
        for_each_element(j, 1, to.cols, cumsum_thread<T>{operand<T>(j, slot::x), to, op.upwards});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
