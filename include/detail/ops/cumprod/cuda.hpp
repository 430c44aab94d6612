// The CUDA lowerings of the running product and the recurrence, with a thread for each row. Rows are not cut into
// pieces, because the product of a piece could overflow where the running product does not.
#pragma once

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct cumprod_thread {
    batch<T> x, y;

    REAM_INLINE void operator()(index item, index i, index /*column*/) const {
        lanes::cumprod_of_row(x[item], y[item], i);
    }
};

template <class T>
struct recurrence_thread {
    batch<T> a, b, y;
    bool backwards;

    REAM_INLINE void operator()(index item, index i, index /*column*/) const {
        lanes::recurrence_of_rows(a[item], b[item], y[item], i, backwards);
    }
};

template <class T>
struct lowering<cumprod_op<T>> {
    using slot = typename cumprod_op<T>::slot;

    static void run(const cumprod_op<T>& /*op*/, job& j) {
        const batch<T> y = operand<T>(j, slot::y);
        for_each_element(j, y.rows, 1, cumprod_thread<T>{operand<T>(j, slot::x), y});
    }
};

template <class T>
struct lowering<recurrence_op<T>> {
    using slot = typename recurrence_op<T>::slot;

    static void run(const recurrence_op<T>& op, job& j) {
        const batch<T> y = operand<T>(j, slot::y);
        for_each_element(j, y.rows, 1,
                         recurrence_thread<T>{operand<T>(j, slot::a), operand<T>(j, slot::b), y, op.backwards});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
