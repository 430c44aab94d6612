// The kernels of the derivatives of the cofactor matrix, which is a polynomial in A and so has them at every rank.
// Elimination with complete pivoting gives X A Y = D, with D diagonal. A derivative of det at D is a sum of minors of
// the directions, each multiplied by the pivots outside that minor. So nothing cancels as A nears a singular matrix.
#pragma once

#include "cofactors_kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The largest order of a minor, and so of a derivative of det. The order is the number of directions plus one.
inline constexpr int most_minor_order = 8;

/// For 3 x 3 matrices, the derivative of the conjugated cofactors at x along y, which is also their second derivative
/// along x and y. For 2 x 2 matrices the cofactors are linear, so only y is read.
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

/// X A Y = D. The column `pivots` is the diagonal of D, and the product of the column `factors` is 1 / (det X det Y).
template <class V>
struct diagonal_form {
    matrix<V> x, y, pivots, factors;
};

/// Fills `form`. `a` holds diag(s) A and is destroyed, and `swaps` is a workspace. X is divided by a typical entry of
/// s, so that the pivots have the size of A and not of diag(s) A.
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

/// Steps `order` to the next permutation in lexicographic order, and flips `odd` for each exchange. The last
/// permutation wraps round to the first, and returns false.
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

/// Steps `chosen`, an ascending choice of `count` indices out of n, to the next choice. Returns false after the last.
REAM_PORTABLE inline bool next_choice(index* chosen, int count, index n) {
    int last = count - 1;
    while (last >= 0 && chosen[last] == n - count + last) --last;
    if (last < 0) return false;
    for (index next = chosen[last] + 1; last < count; ++last) chosen[last] = next++;
    return true;
}

/// The derivative of the cofactors at the diagonal matrix D. The operands are the pivots, their `leading_product`, each
/// direction E as X E Y, and the result.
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
        // The weight of a minor is the product of the pivots that are not chosen. The pivots descend, and zeros come
        // last. So the weight is the leading product, times ratios of at most about 1.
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
