// The CUDA lowering of `ldl`. cuSOLVER's sytrf is neither batched nor Hermitian, so ream's kernel serves every size.
#pragma once

#include "../../cuda/batch.hpp"
#include "../../cuda/per_matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T, bool Hermitian>
struct ldl_batch {
    batch<T> a, p, l, d;

    [[nodiscard]] REAM_INLINE lanes::ldl_factors<lanes::lane<T, 1>, Hermitian> operator[](index item) const {
        return {p[item], l[item], d[item]};
    }
};

template <class T, bool Hermitian>
struct ldl_start_thread {
    ldl_batch<T, Hermitian> factors;

    REAM_INLINE void operator()(index item, index i, index k) const { factors[item].start(factors.a[item], i, k); }
};

template <class T, bool Hermitian>
struct ldl_pivot_thread {
    ldl_batch<T, Hermitian> factors;
    index step;

    REAM_INLINE void operator()(index item) const { factors[item].eliminate(step); }
};

/// Updates one entry of the trailing matrix. i and k count from the row and column after `step`.
template <class T, bool Hermitian>
struct ldl_update_thread {
    ldl_batch<T, Hermitian> factors;
    index step;

    REAM_INLINE void operator()(index item, index i, index k) const {
        if (k > i) return;
        const auto f = factors[item];
        if (step + 1 + k >= f.first_updated(step)) f.update(step, step + 1 + i, step + 1 + k);
    }
};

template <class T, bool Hermitian>
struct ldl_finish_thread {
    ldl_batch<T, Hermitian> factors;
    std::int32_t* status;

    REAM_INLINE void operator()(index item) const { status[item] = factors[item].finish(factors.a[item]); }
};

template <class T, bool Hermitian>
struct lowering<ldl_op<T, Hermitian>> {
    using slot = typename ldl_op<T, Hermitian>::slot;

    /// Up to this order each matrix has one thread. Above it, each step is two launches over the whole batch: one for
    /// the pivot, and one with a thread for each entry to update.
    static constexpr index largest_per_thread = 32;

    static void run(const ldl_op<T, Hermitian>& op, job& j) {
        const ldl_batch<T, Hermitian> factors{operand<T>(j, slot::a), operand<T>(j, slot::p), operand<T>(j, slot::l),
                                              operand<T>(j, slot::d)};
        const index n = factors.a.rows;
        if (n <= largest_per_thread) return thread_per_matrix::run(op, j);
        for_each_element(j, n, n, ldl_start_thread<T, Hermitian>{factors});
        for (index step = 0; step < n; ++step) {
            j.launch(j.items(), ldl_pivot_thread<T, Hermitian>{factors, step});
            for_each_element(j, n - step - 1, n - step - 1, ldl_update_thread<T, Hermitian>{factors, step});
        }
        j.launch(j.items(), ldl_finish_thread<T, Hermitian>{factors, statuses(j)});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
