// The derivatives of the cofactor matrix, which is a polynomial, at every rank. Elimination with complete pivoting
// gives X A Y = D, a diagonal. The derivatives of det at D are sums of minors of the directions, each times the pivots
// that it leaves out, so nothing cancels as A nears a singular matrix.
#pragma once

#include "cofactors_kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Of the matrices that one node takes: the directions, and the result.
inline constexpr int most_minor_order = 8;

/// The derivative of the conjugated cofactors at x along y, for 3 x 3 matrices, or along y alone for 2 x 2 ones.
template <class V>
REAM_INLINE void mixed_cofactors(matrix<V> x, matrix<V> y, matrix<V> c) {
    for (index i = 0; i < c.rows; ++i) {
        for (index j = 0; j < c.rows; ++j) {
            const index p = (i + 1) % c.rows, q = (i + 2) % 3, r = (j + 1) % c.rows, s = (j + 2) % 3;
            if (c.rows == 2) {
                c.set(i, j, conj(i == j ? y(p, r) : -y(p, r)));
            } else {
                c.set(i, j, conj((x(p, r) * y(q, s) + x(q, s) * y(p, r)) - (x(p, s) * y(q, r) + x(q, r) * y(p, s))));
            }
        }
    }
}

/// X and Y, and two columns: the diagonal of X A Y, and factors whose product is 1 / (det X det Y).
template <class V>
struct diagonal_form {
    matrix<V> x, y, pivots, factors;
};

/// `a` holds diag(s) A and is destroyed. X leaves out a typical entry of s, so that the pivots have the size of A.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void diagonalise(matrix<V> a, matrix<real_of<V>> s, matrix<real_of<V>> swaps,
                                                 const diagonal_form<V>& form) {
    using R = real_of<V>;
    const index n = a.rows;
    R low = s(0, 0), high = low;
    for (index k = 1; k < n; ++k) {
        low = smaller(low, s(k, 0));
        high = larger(high, s(k, 0));
    }
    const R typical = scale_of(sqrt(low) * sqrt(high));
    eliminate_completely(a, swaps);
    fill(form.x, V(0));
    fill(form.y, V(0));
    for (index k = 0; k < n; ++k) {
        form.x.set(k, k, V(s(k, 0) / typical));
        form.y.set(k, k, V(1));
    }
    for (index k = 0; k < n; ++k) {
        exchange_with_row(form.x, k, swaps(k, 0));
        exchange_with_row(form.y.transposed(), k, swaps(k, 1));
        const mask_of<V> even = (swaps(k, 0) == as_lane<V>(k)) == (swaps(k, 1) == as_lane<V>(k));
        form.factors.set(k, 0, V(select(even, typical, -typical) / s(k, 0)));
        form.pivots.set(k, 0, a(k, k) * (R(1) / typical));
    }
    substitute_matrix<false>(a, form.x, form.x, true);
    substitute_matrix<false>(a.transposed(), form.y.transposed(), form.y.transposed(), true);
}

/// The product of the factors, and of all the pivots but the last `order`.
template <class V>
REAM_INLINE V leading_product(matrix<V> pivots, matrix<V> factors, index order) {
    wide_number<V> product(V(1));
    for (index k = 0; k < pivots.rows; ++k) {
        product.multiply(factors(k, 0));
        if (k + order < pivots.rows) product.multiply(pivots(k, 0));
    }
    return product.rounded();
}

/// Steps to the next arrangement in dictionary order, and flips `odd` for each exchange. After the last, to the first.
REAM_PORTABLE inline bool next_arrangement(int* order, int count, bool& odd) {
    const auto exchange = [&](int i, int j) {
        const int kept = order[i];
        order[i] = order[j];
        order[j] = kept;
        odd = !odd;
    };
    int turn = count - 2;
    while (turn >= 0 && order[turn] > order[turn + 1]) --turn;
    for (int i = turn + 1, j = count - 1; i < j; ++i, --j) exchange(i, j);
    if (turn < 0) return false;
    int next = turn + 1;
    while (order[next] < order[turn]) ++next;
    exchange(turn, next);
    return true;
}

/// Steps an ascending choice of `count` out of n to the next.
REAM_PORTABLE inline bool next_choice(index* chosen, int count, index n) {
    int last = count - 1;
    while (last >= 0 && chosen[last] == n - count + last) --last;
    if (last < 0) return false;
    for (index next = chosen[last] + 1; last < count; ++last) chosen[last] = next++;
    return true;
}

/// Operands: the pivots, their `leading_product`, the directions X E Y, and the derivative of the cofactors along
/// those.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void sum_minors(const frame<V>& m) {
    const matrix<V> pivots = m[0], result = m[m.count - 1];
    const int order = m.count - 2;
    const index n = pivots.rows;
    index chosen[most_minor_order];
    int row_of[most_minor_order], column_of[most_minor_order];
    for (int k = 0; k < order; ++k) chosen[k] = row_of[k] = column_of[k] = k;
    fill(result, V(0));
    do {
        // The pivots descend, and zeros come last. So those left out are the first ones, times ratios of at most
        // about 1.
        V weight = m[1](0, 0);
        for (int k = 0; k < order; ++k) {
            const V given_up = pivots(chosen[k], 0);
            if (chosen[k] != n - order + k) weight = weight * (pivots(n - order + k, 0) / nonzero_pivot(given_up));
        }
        bool odd = false;
        do {
            do {
                V term = odd ? -weight : weight;
                for (int k = 1; k < order; ++k) term = term * m[1 + k](chosen[row_of[k]], chosen[column_of[k]]);
                const index i = chosen[row_of[0]], j = chosen[column_of[0]];
                result.set(i, j, result(i, j) + term);
            } while (next_arrangement(column_of, order, odd));
        } while (next_arrangement(row_of, order, odd));
    } while (next_choice(chosen, order, n));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
