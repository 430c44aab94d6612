// The R of the QR of a small [J r], as the Cholesky factor of its Gram matrix. That takes half the arithmetic of
// Householder reflections, and stores nothing as long as a column. But it squares the condition of J, so where J is
// ill-conditioned the reflections take over.
#pragma once

#include "../matmul/kernel.hpp"
#include "../qr/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// If the columns of J are scaled to norm 1, its R must have a larger determinant than this. Otherwise the Gram matrix
/// gives too few digits for a step.
template <class V>
inline constexpr scalar_of<V> least_determinant = sizeof(scalar_of<V>) == 4 ? 0x1p-6F : 0x1p-15F;

/// The upper triangle of aᵀ a.
template <class V>
REAM_INLINE void write_gram_matrix(matrix<V> a, matrix<V> gram) {
    if constexpr (is_traced<V>) {
        // Row by row, so that compiled code needs each row only while it is in registers.
        for (index i = 0; i < a.rows; ++i) {
            for (index k = 0; k < a.cols; ++k) {
                for (index j = 0; j <= k; ++j)
                    gram.set(j, k, i == 0 ? a(0, j) * a(0, k) : multiply_add(a(i, j), a(i, k), gram(j, k)));
            }
        }
    } else {
        matmul(a.transposed(), a, gram, false, part::upper);
    }
}

/// Overwrites the Gram matrix r with its Cholesky factor, and returns the lanes in which that is accurate. The product
/// of the pivots, each over its diagonal entry, is the Gram determinant for columns of norm 1. That is at most e times
/// the least eigenvalue, and so bounds the condition.
template <class V>
REAM_INLINE mask_of<V> factor_gram_matrix(matrix<V> r) {
    const index last = r.cols - 1;
    mask_of<V> in_range(true);
    V pivots(1);
    for (index j = 0; j <= last; ++j)
        in_range = in_range && r(j, j) > V(safe_minimum<V>) && r(j, j) < V(safe_maximum<V>);
    for (index j = 0; j <= last; ++j) {
        const V whole = r(j, j);
        for (index k = j; k <= last; ++k) {
            for (index i = 0; i < j; ++i) r.set(j, k, multiply_add(-r(i, j), r(i, k), r(j, k)));
        }
        const V pivot = larger(r(j, j), V(0)), root = sqrt(pivot), inverse = V(1) / root;
        if (j < last) pivots = pivots * (pivot / whole);
        for (index k = 0; k <= last; ++k) r.set(j, k, k < j ? V(0) : k == j ? root : r(j, k) * inverse);
    }
    return in_range && pivots > V(least_determinant<V> * least_determinant<V>);
}

/// `reflected` holds the matrix, and the workspaces for its Householder QR in case that is needed.
template <class V>
REAM_INLINE void small_triangle(const qr_operands<V>& reflected, matrix<V> r) {
    write_gram_matrix(reflected.a, r);
    const mask_of<V> is_accurate = factor_gram_matrix(r);
    if (all(is_accurate)) return;
    (void)qr(reflected, false);
    for (index i = 0; i < r.rows; ++i) {
        for (index j = 0; j < r.cols; ++j) r.set(i, j, select(is_accurate, r(i, j), reflected.r(i, j)));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
