// The sign or phase of singular vectors, which is the same on every back end.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The anchor of unit vector j is its first entry whose squared modulus reaches this. The slack keeps rounding from
/// choosing among entries that are equal by symmetry.
template <class V>
REAM_INLINE real_of<V> anchor_threshold(matrix<V> vectors, index j) {
    real_of<V> peak(0);
    for (index i = 0; i < vectors.rows; ++i) peak = larger(peak, abs2(vectors(i, j)));
    return peak * real_of<V>(0.998);
}

/// 1 at the anchor of each column, and 0 elsewhere.
template <class V>
REAM_INLINE void mark_anchors(matrix<V> vectors, matrix<real_of<V>> marks) {
    using R = real_of<V>;
    for (index j = 0; j < vectors.cols; ++j) {
        const R threshold = anchor_threshold(vectors, j);
        mask_of<V> passed(false);
        for (index i = 0; i < vectors.rows; ++i) {
            const mask_of<V> large = abs2(vectors(i, j)) >= threshold;
            marks.set(i, j, select(large && !passed, R(1), R(0)));
            passed = passed || large;
        }
    }
}

/// Turns column j so that its anchor is real and positive, and returns the factor. Negative zeros become positive.
template <class V>
REAM_INLINE V turn_to_anchor(matrix<V> vectors, index j) {
    using R = real_of<V>;
    const R threshold = anchor_threshold(vectors, j);
    V anchor(1);
    R position(0);
    for (index i = vectors.rows - 1; i >= 0; --i) {
        const mask_of<V> large = abs2(vectors(i, j)) >= threshold;
        anchor = select(large, vectors(i, j), anchor);
        position = select(large, as_lane<V>(i), position);
    }
    V turn = V(copy_sign(R(1), real(anchor)));
    if constexpr (is_complex_lane<V>) turn = conj(anchor) / sqrt(abs2(anchor));
    for (index i = 0; i < vectors.rows; ++i) {
        const V x = vectors(i, j) * turn + V(0);
        vectors.set(i, j, select(position == as_lane<V>(i), V(real(x)), x));
    }
    return turn;
}

/// Anchors row j of Vᴴ, which column j of U follows. A column of U that has no partner is anchored itself.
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
