// Row swaps on CUDA, with a thread for each column.
#pragma once

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct swap_status_thread {
    batch<std::int64_t> pivots;
    index rows;
    std::int32_t* status;

    REAM_INLINE void operator()(index item) const {
        status[item] = static_cast<std::int32_t>(lanes::first_bad_swap<lanes::lane<T, 1>>(pivots[item], rows));
    }
};

template <class T>
struct swap_column_thread {
    batch<T> x, y;
    batch<std::int64_t> pivots;
    bool undo;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        lanes::apply_swaps(x[item].block(0, k, y.rows, 1), pivots[item], y[item].block(0, k, y.rows, 1), undo);
    }
};

template <class T>
struct lowering<row_swaps_op<T>> {
    using slot = typename row_swaps_op<T>::slot;

    static void run(const row_swaps_op<T>& op, job& j) {
        const auto y = operand<T>(j, slot::y);
        const auto pivots = operand<std::int64_t>(j, slot::pivots);
        j.launch(j.items(), swap_status_thread<T>{pivots, y.rows, statuses(j)});
        for_each_element(j, 1, y.cols,
                         swap_column_thread<T>{operand<T>(j, slot::x), y, pivots, op.order == swap_order::undo});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
