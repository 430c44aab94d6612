// The CUDA lowering of `balance_rows_op`, which rescales rows of extreme size. Each row has its own thread.
#pragma once

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct balance_row_thread {
    batch<T> a, m;
    batch<real_t<T>> s;

    REAM_INLINE void operator()(index item, index i, index /*column*/) const {
        lanes::balance_rows(a[item].block(i, 0, 1, m.cols), m[item].block(i, 0, 1, m.cols), s[item].block(i, 0, 1, 1));
    }
};

template <class T>
struct lowering<balance_rows_op<T>> {
    static void run(const balance_rows_op<T>& /*op*/, job& j) {
        using op = balance_rows_op<T>;
        const auto m = operand<T>(j, op::balanced);
        for_each_element(j, m.rows, 1,
                         balance_row_thread<T>{operand<T>(j, op::a), m, operand<real_t<T>>(j, op::scales)});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
