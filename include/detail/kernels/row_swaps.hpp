// Row swaps, where each lane has its own partner for a row.
#pragma once

#include "matrix.hpp"

namespace ream::detail::lanes {

/// Pivots as memory holds them: a column of 64-bit integers.
template <class V>
using pivot_column = matrix<lanes_like<V, std::int64_t>>;

template <class V>
REAM_INLINE real_of<V> pivot_at(pivot_column<V> pivots, index k) {
    return convert<scalar_of<V>>(pivots(k, 0));
}

template <class V>
REAM_INLINE void set_pivot(pivot_column<V> pivots, index k, real_of<V> row) {
    // AVX2 has vector instructions for these two steps, but none for the direct conversion.
    pivots.set(k, 0, convert<std::int64_t>(convert<std::int32_t>(row)));
}

/// Exchanges row k with row `partner`, in the lanes where that is a later row of a.
template <class V>
REAM_INLINE void exchange_with_row(matrix<V> a, index k, real_of<V> partner) {
    index rows[width_of<V> + 1];
    int count = 0;
    if constexpr (width_of<V> == 1) {
        if (partner > as_lane<V>(k) && partner < as_lane<V>(a.rows)) rows[count++] = static_cast<index>(partner);
    } else {
        // Listed first, because a branch on each row would be unpredictable.
        for (index i = k + 1; i < a.rows && count < width_of<V>; ++i) {
            rows[count] = i;
            count += any(partner == as_lane<V>(i)) ? 1 : 0;
        }
    }
    for (int r = 0; r < count; ++r) {
        const mask_of<V> chosen = partner == as_lane<V>(rows[r]);
        char *upper = a.at(k, 0), *lower = a.at(rows[r], 0);
        for (index j = 0; j < a.cols; ++j, upper += a.col_stride, lower += a.col_stride) {
            const V x = load<V>(upper), y = load<V>(lower);
            store(upper, select(chosen, y, x));
            store(lower, select(chosen, x, y));
        }
    }
}

/// The first step k, counted from 1, whose partner is not one of the rows from k on.
template <class V>
REAM_INLINE real_of<V> first_bad_swap(pivot_column<V> pivots, index row_count) {
    real_of<V> status(0);
    for (index k = pivots.rows - 1; k >= 0; --k) {
        const real_of<V> partner = pivot_at<V>(pivots, k);
        status = select(partner >= as_lane<V>(k) && partner < as_lane<V>(row_count), status, as_lane<V>(k + 1));
    }
    return status;
}

/// y = Pᵀ x, which is the swaps in order, or y = P x if they are undone. y may be x.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> apply_swaps(matrix<V> x, pivot_column<V> pivots, matrix<V> y, bool undo) {
    if (x.data != y.data) copy(x, y);
    for (index step = 0; step < pivots.rows; ++step) {
        const index k = undo ? pivots.rows - 1 - step : step;
        exchange_with_row(y, k, pivot_at<V>(pivots, k));
    }
    const real_of<V> status = first_bad_swap<V>(pivots, y.rows);
    if (any(status != real_of<V>(0))) fill_lanes(y, status != real_of<V>(0), poison<V>());
    return status;
}

}  // namespace ream::detail::lanes
