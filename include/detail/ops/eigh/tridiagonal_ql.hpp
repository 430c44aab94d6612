// The eigenvalues of a real symmetric tridiagonal matrix, by implicit QL steps with Wilkinson's shift
// (Dubrulle, Martin and Wilkinson, "The implicit QL algorithm", 1968).
#pragma once

#include "../../lanes/iterate.hpp"
#include "../../lanes/square_root.hpp"
#include "tridiagonalize.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Rotates rows i and i + 1. With c = 1 and s = 0 it changes nothing but, at most, the sign of a zero.
template <class V>
REAM_INLINE void rotate_adjacent_rows(matrix<V> z, index i, real_of<V> c, real_of<V> s) {
    for (index k = 0; k < z.cols; ++k) {
        const V x = z(i, k), y = z(i + 1, k);
        z.set(i, k, x * c - y * s);
        z.set(i + 1, k, x * s + y * c);
    }
}

/// Whether the subdiagonal entry e is more than negligible beside its two neighbours on the diagonal.
template <class R>
REAM_INLINE mask_of<R> couples(R above, R e, R below, R least_square) {
    return e * e > larger(abs(above * below) * R(epsilon<R> * epsilon<R> / 4), least_square);
}

/// One QL step on rows `top` and below, in the active lanes. Each lane's matrix splits into blocks at its own
/// negligible entries of e. So the bulge chase always starts at the last row, and starts afresh above each split.
template <class V, class R>
REAM_INLINE void ql_step(matrix<R> d, matrix<R> e, matrix<V> z, index top, R shift, mask_of<R> active, R least_square) {
    const index last = d.rows - 1;
    R below = d(last, 0), g = below - shift, c(1), s(1), p(0), at_split(0);
    mask_of<R> fresh(true);
    for (index i = last - 1; i >= top; --i) {
        const R above = d(i, 0), coupling = e(i, 0);
        const R bulge = s * coupling, b = c * coupling, square = multiply_add(g, g, bulge * bulge);
        const square_root<R> root(square);
        const auto joined = active && couples(above, coupling, below, least_square);
        const auto rotates = joined && square > R(negligible_square<R>);
        c = select(rotates, g / root, R(1));
        s = select(rotates, bulge / root, R(0));
        e.set(i + 1, 0, select(fresh, at_split, select(rotates, root.value, g)));
        const R moved = below - p, r = multiply_add(above - moved, s, (b + b) * c);
        p = s * r;
        d.set(i + 1, 0, moved + p);
        g = select(joined, c * r - b, above - shift);
        rotate_adjacent_rows(z, i, c, s);
        s = select(joined, s, R(1));
        at_split = select(active, R(0), coupling);
        fresh = !joined;
        below = above;
    }
    d.set(top, 0, below - p);
    e.set(top, 0, select(fresh, at_split, g));
}

/// The tangent of the smaller rotation that makes a 2 x 2 block diagonal. `gap` is half the difference of the block's
/// diagonal entries.
template <class R>
REAM_INLINE R smaller_tangent(R gap, R coupling) {
    const R radius = sqrt(multiply_add(gap, gap, coupling * coupling));
    return coupling / (gap + select(gap < R(0), -radius, radius));
}

/// A quick estimate of `smaller_tangent`, for the shift. Each step must wait for its shift, whose error changes no
/// result and hardly slows the convergence.
template <class R>
REAM_INLINE R rough_tangent(R gap, R coupling) {
    if constexpr (estimates_roots<R>) {
        const R square = multiply_add(gap, gap, coupling * coupling);
        const R sum = multiply_add(square, estimate_inverse_sqrt(square), abs(gap));
        return select(gap < R(0), -coupling, coupling) * estimate_inverse_sqrt(sum * sum);
    } else {
        return smaller_tangent(gap, coupling);
    }
}

/// One rotation finishes the last 2 x 2 block.
template <class V, class R>
REAM_INLINE void diagonalise_last_pair(matrix<R> d, R coupling, matrix<V> z, mask_of<R> active) {
    const index top = d.rows - 2;
    const R above = d(top, 0), below = d(top + 1, 0);
    const R t = select(active, smaller_tangent((below - above) * R(0.5), coupling), R(0));
    d.set(top, 0, above - t * coupling);
    d.set(top + 1, 0, below + t * coupling);
    const R c = R(1) / sqrt(multiply_add(t, t, R(1)));
    rotate_adjacent_rows(z, top, c, t * c);
}

/// Turns the diagonal d into the eigenvalues, in no order, and destroys the subdiagonal e. Applies each rotation to the
/// rows of z, which may have no columns. The norm of the matrix must be near 1. Returns the lanes that did not
/// converge.
template <class V, class R>
REAM_INLINE mask_of<R> tridiagonal_ql(matrix<R> d, matrix<R> e, matrix<V> z) {
    // An eigenvalue usually takes two or three steps. If a graded matrix has not converged after `patient_steps`, the
    // test is relaxed to one relative to the norm of the whole matrix.
    constexpr int patient_steps = 20, further_steps = 60;
    mask_of<R> stuck(false);
    for (index top = 0; top + 1 < d.rows; ++top) {
        R least_square(negligible_square<R>);
        const auto unfinished = [&]() __attribute__((always_inline)) {
            return couples(d(top, 0), e(top, 0), d(top + 1, 0), least_square);
        };
        mask_of<R> active = unfinished();
        if (top + 2 == d.rows) {
            if (may_need(active)) diagonalise_last_pair(d, e(top, 0), z, active);
            break;
        }
        const auto step = [&]() __attribute__((always_inline)) {
            // A traced loop keeps nothing but its matrices from one step to the next.
            if constexpr (is_traced<R>) active = unfinished();
            const R above = d(top, 0), coupling = e(top, 0), gap = (d(top + 1, 0) - above) * R(0.5);
            const R shift = above - select(active, rough_tangent(gap, coupling), R(0)) * coupling;
            ql_step(d, e, z, top, shift, active, least_square);
            return active = unfinished();
        };
        for (int steps = patient_steps; may_need(active); steps = further_steps) {
            active = iterate(steps, step, d, e, z);
            if (steps == further_steps || !any(active)) break;
            least_square = R(epsilon<R> * epsilon<R>);
            active = unfinished();
        }
        stuck = stuck || active;
    }
    return stuck;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
