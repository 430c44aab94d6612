// The kernel that unpacks LU factors.
#pragma once

#include "../../lanes/row_swaps.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Writes L and U from their packed form. The status is that of `first_bad_swap`, which checks the pivots.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> split_factors(matrix<V> lu, pivot_column<V> pivots, matrix<V> l,
                                                         matrix<V> u) {
    if constexpr (plain_real<V>) {
        copy(lu, l);
        copy(lu, u);
        clear_above(l);
        clear_above(u.transposed());
    } else {
        for (index i = 0; i < l.rows; ++i) {
            for (index j = 0; j < l.cols; ++j) l.set(i, j, j < i ? lu(i, j) : V(0));
        }
        for (index i = 0; i < u.rows; ++i) {
            for (index j = 0; j < u.cols; ++j) u.set(i, j, j < i ? V(0) : lu(i, j));
        }
    }
    for (index i = 0; i < u.rows; ++i) l.set(i, i, V(1));
    const real_of<V> status = first_bad_swap<V>(pivots, lu.rows);
    if (const mask_of<V> failed = status != real_of<V>(0); any(failed)) {
        fill_lanes(l, failed, poison<V>());
        fill_lanes(u, failed, poison<V>());
    }
    return status;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
