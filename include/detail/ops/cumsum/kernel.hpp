// Running sums down each column, compensated so that a long one does not drift.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
REAM_INLINE void cumsum(matrix<V> x, matrix<V> y) {
    for (index j = 0; j < x.cols; ++j) {
        V total(0), lost(0);
        for (index i = 0; i < x.rows; ++i) {
            const V term = x(i, j) + lost, next = total + term;
            if constexpr (plain_real<scalar_of<V>>) lost = select(is_finite(next), term - (next - total), V(0));
            y.set(i, j, total = next);
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
