// Sorts rows on CUDA, with a thread for each short run, and then a launch for each round of merges.
#pragma once

#include <cstdint>
#include <utility>

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct sorted_batch {
    batch<T> keys;
    batch<std::int64_t> positions;

    [[nodiscard]] static sorted_batch in_scratch(job& j, index rows, index cols) {
        // NOLINTNEXTLINE(readability-suspicious-call-argument): packed matrices are column-major
        return {packed<T>(j, cols, rows).transposed(), packed<std::int64_t>(j, cols, rows).transposed()};
    }

    [[nodiscard]] REAM_INLINE lanes::sorted_rows<T> row(index item, index i) const {
        return lanes::sorted_rows<T>{keys[item], positions[item]}.row(i);
    }
};

template <class T>
struct sort_run_thread {
    batch<T> x;
    sorted_batch<T> y;
    bool descending;

    REAM_INLINE void operator()(index item, index i, index k) const {
        lanes::sort_run(x[item], i, k * lanes::longest_network, y.row(item, i), descending);
    }
};

template <class T>
struct merge_thread {
    /// The number of entries that one thread writes. It divides the length of a run, so a thread stays within one pair
    /// of runs.
    static constexpr index share = lanes::longest_network;
    sorted_batch<T> from, to;
    index run;
    bool descending;

    REAM_INLINE void operator()(index item, index i, index k) const {
        lanes::merge_runs(from.row(item, i), to.row(item, i), run, k * share, share, descending);
    }
};

template <class T>
void sort_rows(job& j, const batch<T>& x, sorted_batch<T> y, bool descending) {
    const index runs = (x.cols + lanes::longest_network - 1) / lanes::longest_network;
    sorted_batch<T> other = runs > 1 ? sorted_batch<T>::in_scratch(j, x.rows, x.cols) : y;
    if (lanes::starts_in_spare(x.cols)) std::swap(y, other);
    for_each_element(j, x.rows, runs, sort_run_thread<T>{x, y, descending});
    for (index run = lanes::longest_network; run < x.cols; run *= 2, std::swap(y, other))
        for_each_element(j, x.rows, runs, merge_thread<T>{y, other, run, descending});
}

template <class T>
struct lowering<sort_op<T>> {
    using slot = typename sort_op<T>::slot;

    static void run(const sort_op<T>& op, job& j) {
        sort_rows<T>(j, operand<T>(j, slot::x), {operand<T>(j, slot::y), operand<std::int64_t>(j, slot::positions)},
                     op.descending);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
