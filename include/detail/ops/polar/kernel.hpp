// The kernels that the polar factor and the nearest rotation need beyond an SVD.
#pragma once

#include "../../lanes/team.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Copies U and s. If the `determinant` of U Vᵀ is negative, negates the last column of U and the last singular value,
/// so that U Vᵀ becomes a rotation.
template <class R, class Team>
REAM_INLINE void orient(matrix<R> u, matrix<R> s, R determinant, matrix<R> turned_u, matrix<R> signed_s, Team team) {
    const R flip = select(determinant < R(0), R(-1), R(1));
    team.each(
        u.cols, [&](index j) __attribute__((always_inline)) {
            const R factor = j + 1 == u.cols ? flip : R(1);
            signed_s.set(j, 0, s(j, 0) * factor);
            for (index i = 0; i < u.rows; ++i) turned_u.set(i, j, u(i, j) * factor);
        });
}

/// The weights of the adjoint: G[i, j] = 2 / (s[i] + s[j]), or NaN where the mean of s[i] and s[j] is at most
/// `rounding` × s[0]. For a `rotation` the diagonal is zero, since the nearest rotation stays smooth as a single
/// singular value passes through zero.
template <class R, class Team>
REAM_INLINE void polar_weights(matrix<R> s, R rounding, bool rotation, matrix<R> g, Team team) {
    team.each_below(
        s.rows, 1, [&](index i, index j) __attribute__((always_inline)) {
            if (rotation && i == j) return g.set(i, i, R(0));
            const R mean = s(i, 0) * R(0.5) + s(j, 0) * R(0.5);
            const R weight = select(mean > rounding * s(0, 0), R(1) / mean, poison<R>());
            g.set(i, j, weight);
            g.set(j, i, weight);
        });
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
