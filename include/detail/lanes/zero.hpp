// Finds the lanes in which a whole matrix, such as a cotangent, is zero; and clears chosen lanes of a matrix.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Those lanes of `candidates` in which every entry of g is zero. It stops early, since a cotangent that is not zero
/// nearly always shows that in its first entry.
template <class V>
REAM_INLINE mask_of<V> all_zero(matrix<V> g, mask_of<V> candidates = mask_of<V>(true)) {
    for (index i = 0; i < g.rows; ++i) {
        for (index j = 0; j < g.cols; ++j) {
            candidates = candidates && g(i, j) == V(0);
            if (!may_need(candidates)) return candidates;
        }
    }
    return candidates;
}

/// Applies `cleared` to each entry, which zeroes the chosen lanes.
template <class V>
REAM_PORTABLE void clear_lanes(matrix<V> a, mask_of<V> chosen) {
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < a.cols; ++j) a.set(i, j, cleared(chosen, a(i, j)));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
