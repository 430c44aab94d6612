// D X = B for a Hermitian D with 1 x 1 and 2 x 2 blocks. A 2 x 2 block shows as a nonzero entry below the diagonal.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The block [a c̄; c e], divided through by |c| so that no product of two entries is formed.
template <class V>
struct pivot_pair {
    real_of<V> size, top, bottom, determinant;
    V phase;

    REAM_INLINE pivot_pair(real_of<V> a, V c, real_of<V> e)
        : size(abs(c)), top(a / size), bottom(e / size), determinant(top * bottom - real_of<V>(1)), phase(c / size) {}

    /// Replaces (x, y) by the block's inverse times it.
    REAM_INLINE void solve(V& x, V& y) const {
        const V first = x / size, second = y / size;
        x = (first * bottom - conj(phase) * second) / determinant;
        y = (second * top - phase * first) / determinant;
    }
};

/// The status is the first row of the first block that is singular or overlaps the one before it, counted from 1.
/// With `skip_zeros`, a zero 1 x 1 block gives a zero row instead.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> solve_block_diagonal(matrix<V> d, matrix<V> b, matrix<V> x,
                                                                bool skip_zeros) {
    using R = real_of<V>;
    R status(0);
    mask_of<V> finite(true), ends_pair(false);
    for (index i = 0; i < d.rows; ++i) {
        const index next = i + 1 < d.rows ? i + 1 : i;
        const R pivot = real(d(i, i));
        const V below = next > i ? d(next, i) : V(0);
        const mask_of<V> starts_pair = below != V(0), zero = pivot == R(0) && !starts_pair && !ends_pair;
        for (index j = 0; j < x.cols; ++j) {
            const V alone = select(zero, V(0), b(i, j) / pivot);
            x.set(i, j, any(ends_pair) ? select(ends_pair, x(i, j), alone) : alone);
        }
        mask_of<V> bad = zero && mask_of<V>(!skip_zeros);
        if (any(starts_pair)) {
            const pivot_pair<V> pair(pivot, below, real(d(next, next)));
            bad = bad || (starts_pair && (ends_pair || pair.determinant == R(0)));
            for (index j = 0; j < x.cols; ++j) {
                V first = b(i, j), second = b(next, j);
                pair.solve(first, second);
                x.set(i, j, select(starts_pair, first, x(i, j)));
                x.set(next, j, second);
            }
        }
        status = select(bad && status == R(0), as_lane<V>(i + 1), status);
        finite = finite && is_finite(pivot) && is_finite(below);
        ends_pair = starts_pair;
    }
    status = select(finite, status, as_lane<V>(status_not_finite));
    if (any(status != R(0))) fill_lanes(x, status != R(0), poison<V>());
    return status;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
