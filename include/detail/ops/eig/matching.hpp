// Pairs two lists of the same eigenvalues, which rounding may have sorted differently.
#pragma once

#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Writes the permutation matrix P for which P `from` ≈ `to`. Each entry of `from` in turn takes the nearest entry of
/// `to` that is still free.
template <class V>
REAM_PORTABLE void match_values(matrix<V> from, matrix<V> to, matrix<V> p) {
    fill(p, V(0));
    for (index j = 0; j < from.rows; ++j) {
        const auto distance = [&](index i) { return abs1(to(i, 0) - from(j, 0)); };
        index nearest = j;
        bool found = distance(j) == 0 && all_zero(p.block(j, 0, 1, j));
        for (index i = 0; i < to.rows; ++i) {
            if ((found && !(distance(i) < distance(nearest))) || !all_zero(p.block(i, 0, 1, j))) continue;
            nearest = i;
            found = true;
        }
        p.set(nearest, j, V(1));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
