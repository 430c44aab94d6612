// The kernel that solves D X = B, for a Hermitian or symmetric D with 1 x 1 and 2 x 2 blocks. A 2 x 2 block, or "pair",
// is recognised by its nonzero entry below the diagonal.
#pragma once

#include <type_traits>

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// How A follows from its lower triangle: A is Hermitian, or else complex symmetric.
template <class V, bool Hermitian>
struct symmetry {
    using diagonal_type = std::conditional_t<Hermitian, real_of<V>, V>;

    /// The entry that lies across the diagonal from x.
    REAM_INLINE static V mirror(V x) {
        if constexpr (Hermitian) {
            return conj(x);
        } else {
            return x;
        }
    }

    /// The part of a diagonal entry that counts: for a Hermitian matrix, only the real part.
    REAM_INLINE static diagonal_type diagonal(V x) {
        if constexpr (Hermitian) {
            return real(x);
        } else {
            return x;
        }
    }

    REAM_INLINE static mask_of<V> reads_finite(matrix<V> a) {
        if constexpr (Hermitian) {
            return hermitian_is_finite(a);
        } else {
            return all_finite(a, part::lower, 0);
        }
    }
};

/// A 2 x 2 pivot. The Hermitian block [a c̄; c e] is divided by |c|, and the symmetric block [a c; c e] by c, so that
/// no product of two entries is formed, which could overflow.
template <class V, bool Hermitian = true>
struct pivot_pair {
    using D = typename symmetry<V, Hermitian>::diagonal_type;

    D size, top, bottom, determinant;
    V phase;

    REAM_INLINE pivot_pair(D a, V c, D e)
        : size(size_of(c)),
          top(a / size),
          bottom(e / size),
          determinant(top * bottom - D(1)),
          phase(Hermitian ? c / size : V(1)) {}

    /// Replaces (x, y) by the block's inverse times it.
    REAM_INLINE void solve(V& x, V& y) const {
        const V first = x / size, second = y / size;
        x = (first * bottom - conj(phase) * second) / determinant;
        y = (second * top - phase * first) / determinant;
    }

private:
    REAM_INLINE static D size_of(V c) {
        if constexpr (Hermitian) {
            return abs(c);
        } else {
            return c;
        }
    }
};

/// A positive status is the first row, counted from 1, of the first block that is singular or overlaps the block before
/// it. With `skip_zeros`, a zero 1 x 1 block is no failure, and gives a zero row of X.
template <bool Hermitian, class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> solve_block_diagonal(matrix<V> d, matrix<V> b, matrix<V> x,
                                                                bool skip_zeros) {
    using R = real_of<V>;
    using form = symmetry<V, Hermitian>;
    using D = typename form::diagonal_type;
    R status(0);
    mask_of<V> finite(true), ends_pair(false);
    for (index i = 0; i < d.rows; ++i) {
        const index next = i + 1 < d.rows ? i + 1 : i;
        const D pivot = form::diagonal(d(i, i));
        const V below = next > i ? d(next, i) : V(0);
        const mask_of<V> starts_pair = below != V(0), zero = pivot == D(0) && !starts_pair && !ends_pair;
        for (index j = 0; j < x.cols; ++j) {
            const V alone = select(zero, V(0), b(i, j) / pivot);
            x.set(i, j, any(ends_pair) ? select(ends_pair, x(i, j), alone) : alone);
        }
        mask_of<V> bad = zero && mask_of<V>(!skip_zeros);
        if (any(starts_pair)) {
            const pivot_pair<V, Hermitian> pair(pivot, below, form::diagonal(d(next, next)));
            bad = bad || (starts_pair && (ends_pair || pair.determinant == D(0)));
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
