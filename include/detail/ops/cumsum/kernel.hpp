// The kernel of running sums down each column. Kahan's compensation keeps a long sum from drifting.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Sums `Count` columns together, to hide the latency of each addition.
template <int Count, class V>
REAM_INLINE void cumsum_columns(matrix<V> x, matrix<V> y) {
    V total[Count], lost[Count];
    REAM_UNROLL for (int j = 0; j < Count; ++j) total[j] = lost[j] = V(0);
    for (index i = 0; i < x.rows; ++i) {
        REAM_UNROLL for (int j = 0; j < Count; ++j) {
            const V term = x(i, j) + lost[j], next = total[j] + term;
            if constexpr (plain_real<scalar_of<V>>) lost[j] = select(is_finite(next), term - (next - total[j]), V(0));
            y.set(i, j, total[j] = next);
        }
    }
}

template <class V>
REAM_INLINE void cumsum(matrix<V> x, matrix<V> y) {
    for (index j = 0; j < x.cols; ++j) cumsum_columns<1>(x.block(0, j, x.rows, 1), y.block(0, j, y.rows, 1));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
