// The kernel of the conjugated cofactor matrix, valid at every rank (Stewart, "On the adjugate matrix", 1998).
#pragma once

#include "../../lanes/pivoting.hpp"
#include "../../lanes/row_swaps.hpp"
#include "../../lanes/team.hpp"
#include "../solve_triangular/kernel.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Factors a in place as L D W with complete pivoting, where L is unit lower and W unit upper triangular. Row k of
/// `swaps` gets the row and the column that step k exchanged with row and column k.
template <class V>
REAM_INLINE void eliminate_completely(matrix<V> a, matrix<real_of<V>> swaps) {
    using R = real_of<V>;
    const index n = a.rows;
    const auto size = [a](index i, index j) __attribute__((always_inline)) { return largest_part(a(i, j)); };
    for (index k = 0; k < n; ++k) {
        const auto pivot = largest_in_square<R>(k, n, size);
        swaps.set(k, 0, pivot.row);
        swaps.set(k, 1, pivot.column);
        exchange_with_row(a, k, pivot.row);
        exchange_with_row(a.transposed(), k, pivot.column);
        divide_by_pivot(a.block(k + 1, k, n - k - 1, 1), a(k, k));
        subtract_pivot_row(a, k);
        divide_by_pivot(a.transposed().block(k + 1, k, n - k - 1, 1), a(k, k));
    }
}

/// x = adj A, where a holds diag(s) A and is destroyed. Apart from the swaps, adj A = W⁻¹ adj(D) L⁻¹ diag(s) / det
/// diag(s). Zero pivots come last, so adj D is the product of all but the last pivot, times ratios that cannot
/// overflow.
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

/// What the cofactors are computed from: A⁻¹, diag(s) A, s and det A.
template <class V>
struct cofactor_sources {
    matrix<V> inverse, balanced;
    matrix<real_of<V>> s;
    V det;
};

/// c = conj(det A) A⁻ᴴ if det A is a normal number and A⁻¹ is finite. Other matrices go through `adjugate`, with the
/// workspaces `square` (n x n) and `columns` (n x 2).
template <class V, class Team>
[[gnu::noinline]] REAM_PORTABLE void cofactors(const cofactor_sources<V>& from, matrix<V> c, matrix<V> square,
                                               matrix<real_of<V>> columns, Team team) {
    using R = real_of<V>;
    const matrix<V> inverse = from.inverse;
    const V det = from.det;
    mask_of<V> plain = is_finite(det) && largest_part(det) >= R(smallest_normal<V>);
    team.each(
        c.rows,
        c.cols, [&](index i, index j) __attribute__((always_inline)) { plain = plain && is_finite(inverse(i, j)); });
    plain = team.all_agree(plain);
    // A matrix whose determinant is NaN needs no repair: its cofactors stay NaN.
    if (!skips_repairs<V>()) plain = plain || det != det;
    const bool repair = !all(plain);
    team.each(repair ? 1 : 0, [&](index /*once*/) {
        copy(from.balanced, square);
        adjugate(square, from.s, columns, c.transposed());
    });
    team.each(
        c.rows, c.cols, [&](index i, index j) __attribute__((always_inline)) {
            const V product = rounded_product(det, inverse(j, i));
            c.set(i, j, conj(repair ? select(plain, product, c(i, j)) : product));
        });
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
