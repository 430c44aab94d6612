// Fixes the signs or phases of singular vectors by the convention of lanes/anchor.hpp. Each u turns with its v.
#pragma once

#include "../../lanes/anchor.hpp"
#include "../../lanes/columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// 1 at the anchor of each column, and 0 elsewhere.
template <class V>
REAM_INLINE void mark_anchors(matrix<V> vectors, matrix<real_of<V>> marks) {
    using R = real_of<V>;
    for (index j = 0; j < vectors.cols; ++j) {
        const anchor<V> phase(column_of(vectors, j));
        for (index i = 0; i < vectors.rows; ++i) marks.set(i, j, select(phase.is_at(i), R(1), R(0)));
    }
}

/// Multiplies column j by the phase that makes its anchor real and positive, and returns that phase. Negative zeros
/// become positive.
template <class V>
REAM_INLINE V turn_to_anchor(matrix<V> vectors, index j) {
    const anchor<V> phase(column_of(vectors, j));
    for (index i = 0; i < vectors.rows; ++i) vectors.set(i, j, phase.turned(vectors(i, j), i) + V(0));
    return phase.turn();
}

/// Fixes the phase of row j of Vᴴ, and turns column j of U to match. A column with no such row is fixed alone.
template <class V>
REAM_INLINE void anchor_singular_pair(matrix<V> u, matrix<V> vh, index j) {
    if (j >= vh.rows) {
        turn_to_anchor(u, j);
        return;
    }
    const V turn = conj(turn_to_anchor(vh.transposed(), j));
    for (index i = 0; j < u.cols && i < u.rows; ++i) u.set(i, j, u(i, j) * turn + V(0));
}

template <class V>
[[gnu::noinline]] REAM_PORTABLE void anchor_singular_vectors(matrix<V> u, matrix<V> vh) {
    for (index j = 0; j < u.cols || j < vh.rows; ++j) anchor_singular_pair(u, vh, j);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
