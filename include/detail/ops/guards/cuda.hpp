// The CUDA lowerings of the guards in op.hpp. A small matrix takes one thread, and a large one a thread per element.
#pragma once

#include "../../cuda/per_matrix.hpp"
#include "../../cuda/staging.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Whether one thread would take too long to copy a matrix of the result. The limit is a guess, not a measurement.
[[nodiscard]] inline bool has_large_matrices(const job& j) noexcept {
    return j.output().extent[row_axis] * j.output().extent[column_axis] > 256;
}

/// Sets the `live` flag of each item whose cotangent has a nonzero entry.
template <class T>
struct liveness_thread {
    batch<T> cotangent;
    std::int32_t* live;

    REAM_INLINE void operator()(index item, index i, index k) const {
        if (cotangent[item](i, k) != lanes::lane<T, 1>(0)) live[item] = 1;
    }
};

/// Copies an element of a live item, and writes zero for any other item.
template <class T>
struct zero_guard_thread {
    batch<T> from, to;
    const std::int32_t* live;

    REAM_INLINE void operator()(index item, index i, index k) const {
        to[item].set(i, k, live[item] != 0 ? from[item](i, k) : lanes::lane<T, 1>(0));
    }
};

template <class T>
struct lowering<zero_guard_op<T>> {
    static void run(const zero_guard_op<T>& op, job& j) {
        if (!has_large_matrices(j)) return thread_per_matrix::run(op, j);
        auto* live = j.scratch<std::int32_t>(j.items());
        j.clear(live, j.items() * index{sizeof *live});
        for (index i = 1; i < std::ssize(j.source().inputs()); ++i) {
            const batch<T> cotangent = input<T>(j, i);
            for_each_element(j, cotangent.rows, cotangent.cols, liveness_thread<T>{cotangent, live});
        }
        const batch<T> to = output<T>(j);
        for_each_element(j, to.rows, to.cols, zero_guard_thread<T>{input<T>(j, 0), to, live});
    }
};

struct mask_status_thread {
    batch<bool> failed;
    std::int32_t* status;
    int code;

    REAM_INLINE void operator()(index item) const { status[item] = failed[item](0, 0) ? code : 0; }
};

template <class T>
struct lowering<fail_where_op<T>> {
    static void run(const fail_where_op<T>& op, job& j) {
        if (!has_large_matrices(j)) return thread_per_matrix::run(op, j);
        j.launch(j.items(), mask_status_thread{operand<bool>(j, fail_where_op<T>::failed), statuses(j), op.code});
        copy_out(j, operand<T>(j, fail_where_op<T>::x), operand<T>(j, fail_where_op<T>::y));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
