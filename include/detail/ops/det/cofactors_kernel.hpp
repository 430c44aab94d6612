// The conjugated cofactor matrix, at every rank (Stewart, "On the adjugate matrix", 1998).
#pragma once

#include "kernel.hpp"
#include "../lu/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Factors a in place as L D W, with L and W unit triangles. The columns of `swaps` get the row and the column swaps.
template <class V>
REAM_INLINE void eliminate_completely(matrix<V> a, matrix<real_of<V>> swaps) {
    using R = real_of<V>;
    const index n = a.rows;
    for (index k = 0; k < n; ++k) {
        R row = as_lane<V>(k), column = row, best(0);
        for (index i = k; i < n; ++i) {
            for (index j = k; j < n; ++j) {
                const R size = largest_part(a(i, j));
                row = select(size > best, as_lane<V>(i), row);
                column = select(size > best, as_lane<V>(j), column);
                best = larger(best, size);
            }
        }
        swaps.set(k, 0, row);
        swaps.set(k, 1, column);
        exchange_with_row(a, k, row);
        exchange_with_row(a.transposed(), k, column);
        divide_by_pivot(a.block(k + 1, k, n - k - 1, 1), a(k, k));
        subtract_pivot_row(a, k);
        divide_by_pivot(a.transposed().block(k + 1, k, n - k - 1, 1), a(k, k));
    }
}

/// x = adj A, where a holds diag(s) A and is destroyed. Up to the swaps, that is W⁻¹ adj(D) L⁻¹ diag(s) / det diag(s).
/// Zero pivots come last, so adj D is the product of all but the last pivot, times ratios that cannot overflow.
template <class V>
[[gnu::noinline, gnu::cold]] REAM_PORTABLE void adjugate(matrix<V> a, matrix<real_of<V>> s, matrix<real_of<V>> swaps,
                                                         matrix<V> x) {
    const index n = a.rows;
    eliminate_completely(a, swaps);
    fill(x, V(0));
    for (index k = 0; k < n; ++k) x.set(k, k, V(1));
    substitute_matrix<false>(a, x, x, true);
    for (index k = 0; k + 1 < n; ++k) {
        const V ratio = select(a(k, k) == V(0), V(0), a(n - 1, n - 1) / a(k, k));
        for (index j = 0; j <= k; ++j) x.set(k, j, x(k, j) * ratio);
    }
    substitute_matrix<false>(a.reversed(), x.rows_reversed(), x.rows_reversed(), true);
    wide_number<V> common(V(1));
    for (index k = n - 1; k >= 0; --k) {
        exchange_with_row(x, k, swaps(k, 1));
        exchange_with_row(x.transposed(), k, swaps(k, 0));
        const mask_of<V> even = (swaps(k, 0) == as_lane<V>(k)) == (swaps(k, 1) == as_lane<V>(k));
        if (k + 1 < n) common.multiply(select(even, a(k, k), -a(k, k)));
        common.multiply(V(real_of<V>(1) / s(k, 0)));
    }
    for (index j = 0; j < n; ++j) {
        wide_number<V> column = common;
        column.multiply(V(s(j, 0)));
        for (index i = 0; i < n; ++i) {
            wide_number<V> entry = column;
            entry.multiply(x(i, j));
            x.set(i, j, entry.rounded());
        }
    }
}

/// Operands: A⁻¹, det A, diag(s) A and s; then the result, the mark, and workspaces of n x n and n x 2.
/// The result is conj(det A) A⁻ᴴ where both are in range, and comes from complete pivoting elsewhere.
/// The mark is 1 where the inverse is too poor to give a second derivative, and otherwise 0.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void cofactors(const frame<V>& m) {
    using R = real_of<V>;
    const matrix<V> inverse = m[0], balanced = m[2], c = m[4];
    const matrix<R> s = m.template as<R>(3);
    const V det = m[1](0, 0);
    mask_of<V> plain = is_finite(det) && largest_part(det) >= R(smallest_normal<V>);
    R size(0), inverse_size(0);
    for (index i = 0; i < c.rows; ++i) {
        R column_size(0);
        for (index j = 0; j < c.cols; ++j) {
            plain = plain && is_finite(inverse(j, i));
            column_size = larger(column_size, largest_part(inverse(j, i)));
            size = larger(size, largest_part(balanced(i, j)));
        }
        inverse_size = larger(inverse_size, column_size / s(i, 0));
    }
    m[5].set(0, 0, select(plain && size * inverse_size < R(1 / (1024 * epsilon<V>)), V(0), V(1)));
    // A failed matrix stays NaN.
    plain = plain || det != det;
    const bool repair = !all(plain);
    if (repair) {
        copy(balanced, m[6]);
        adjugate(m[6], s, m.template as<R>(7), c.transposed());
    }
    for (index i = 0; i < c.rows; ++i) {
        for (index j = 0; j < c.cols; ++j) {
            const V product = rounded_product(det, inverse(j, i));
            c.set(i, j, conj(repair ? select(plain, product, c(i, j)) : product));
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
