// Running sums, a thread for each piece of each column. CUB's scan would group the terms by how its blocks happen to be
// timed, so a long column takes the sums of its pieces first, and their running sums in the same way.
#pragma once

#include "../../cuda/batch.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct cumsum_thread {
    using V = lanes::lane<T, 1>;
    /// `totals` has a row for each piece.
    batch<T> from, to, totals;
    index piece_rows;
    bool adds_totals;

    REAM_INLINE void operator()(index item, index piece, index k) const {
        const index first = piece * piece_rows, count = lanes::smaller(piece_rows, to.rows - first);
        const auto y = to[item].block(first, k, count, 1);
        if (adds_totals) {
            for (index i = 0; i < count && piece > 0; ++i) y.set(i, 0, totals[item](piece - 1, k) + y(i, 0));
            return;
        }
        lanes::cumsum(from[item].block(first, k, count, 1), y);
        if (totals.rows > 0) totals[item].set(piece, k, y(count - 1, 0));
    }
};

template <class T>
struct lowering<cumsum_op<T>> {
    using slot = typename cumsum_op<T>::slot;

    static void run(const cumsum_op<T>& op, job& j) {
        const batch<T> from = operand<T>(j, slot::x), to = operand<T>(j, slot::y);
        if (to.rows > 0) op.upwards ? add_down(j, from.rows_reversed(), to.rows_reversed()) : add_down(j, from, to);
    }

private:
    /// `to` may be `from`.
    static void add_down(job& j, const batch<T>& from, const batch<T>& to) {
        constexpr index longest_alone = 256, piece_rows = 64;
        if (to.rows <= longest_alone)
            return for_each_element(j, 1, to.cols, cumsum_thread<T>{from, to, to.block(0, 0, 0, 0), to.rows, false});
        const batch<T> totals = packed<T>(j, to.cols, (to.rows - 1) / piece_rows + 1).transposed();
        for_each_element(j, totals.rows, to.cols, cumsum_thread<T>{from, to, totals, piece_rows, false});
        add_down(j, totals, totals);
        for_each_element(j, totals.rows, to.cols, cumsum_thread<T>{from, to, totals, piece_rows, true});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
