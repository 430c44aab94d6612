// `take_along` on CUDA, with a thread for each entry of the result. The addition sorts each row of indices first, and
// so needs no atomics.
#pragma once

#include <cstdint>

#include "../sort/cuda.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct take_along_thread {
    batch<T> x, y;
    batch<std::int64_t> indices;
    std::int32_t* status;

    REAM_INLINE void operator()(index item, index i, index k) const {
        if (!lanes::take_entry(x[item], indices[item], y[item], i, k)) status[item] = status_undefined;
    }
};

template <class T>
struct add_along_thread {
    using V = lanes::lane<T, 1>;
    batch<T> x, y;
    sorted_batch<std::int64_t> indices;
    std::int32_t* status;

    REAM_INLINE void operator()(index item, index i, index l) const {
        const lanes::sorted_rows<std::int64_t> sorted = indices.row(item, i);
        V total(0);
        if (x.cols > 0 && (sorted.keys(0, 0) < -y.cols || sorted.keys(0, x.cols - 1) >= y.cols)) {
            status[item] = status_undefined;
            total = lanes::poison<V>();
        }
        // Two indices name position l: l itself, and l - y.cols, which counts from the end.
        for (index wanted = l - y.cols; wanted <= l; wanted += y.cols) {
            index k = 0;
            for (index end = x.cols; k < end;) {
                const index middle = k + (end - k) / 2;
                sorted.keys(0, middle) < wanted ? k = middle + 1 : end = middle;
            }
            for (; k < x.cols && sorted.keys(0, k) == wanted; ++k) total = total + x[item](i, sorted.positions(0, k));
        }
        y[item].set(i, l, total);
    }
};

template <class T, bool Adds>
struct lowering<take_along_op<T, Adds>> {
    using slot = typename take_along_op<T, Adds>::slot;

    static void run(const take_along_op<T, Adds>& /*op*/, job& j) {
        const batch<T> x = operand<T>(j, slot::x), y = operand<T>(j, slot::y);
        const auto indices = operand<std::int64_t>(j, slot::indices);
        j.clear(statuses(j), j.items() * index{sizeof(std::int32_t)});
        if constexpr (Adds) {
            const auto sorted = sorted_batch<std::int64_t>::in_scratch(j, x.rows, x.cols);
            sort_rows(j, indices, sorted, false);
            for_each_element(j, y.rows, y.cols, add_along_thread<T>{x, y, sorted, statuses(j)});
        } else {
            for_each_element(j, y.rows, y.cols, take_along_thread<T>{x, y, indices, statuses(j)});
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
