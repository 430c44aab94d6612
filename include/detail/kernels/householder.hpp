// Householder reflections H = I - τ v vᴴ with v₀ = 1, in LAPACK's packed form and with its signs.
#pragma once

#include "columns.hpp"

namespace ream::detail::lanes {

/// Overwrites the column x with β and the tail of v, where Hᴴ x = β e₀ and β is real, and returns τ.
/// A column that is already a real multiple of e₀ gets τ = 0.
template <class V>
REAM_INLINE V make_reflector(matrix<V> x) {
    using R = real_of<V>;
    if (x.rows == 1 && !is_complex_lane<V>) return V(0);
    const matrix<V> tail = column_of(x, 0, 1);
    V alpha = x(0, 0);
    const V original = alpha;
    const R tail_squares = sum_of_squares(tail, R(1));
    R squares = tail_squares + abs2(alpha), scale(1);
    mask_of<V> identity(false);
    if (const auto awkward = !(tail_squares > R(safe_minimum<V>) && squares < R(safe_maximum<V>)); any(awkward)) {
        const R tail_size = largest_entry(tail);
        identity = tail_size == R(0) && imag(alpha) == R(0);
        scale = select(awkward, scale_of(larger(tail_size, largest_part(alpha))), R(1));
        rescale(tail, R(1) / scale);
        alpha = alpha * (R(1) / scale);
        squares = select(identity, R(1), select(awkward, sum_of_squares(tail, R(1)) + abs2(alpha), squares));
    }
    const R beta = -copy_sign(sqrt(squares), real(alpha));
    const V head = alpha - V(beta);
    V inverse;
    if constexpr (is_complex_lane<V>) {
        inverse = conj(head) / abs2(head);
    } else {
        inverse = V(1) / head;
    }
    for (index i = 0; i < tail.rows; ++i) tail.set(i, 0, tail(i, 0) * inverse);
    x.set(0, 0, select(identity, original, V(beta * scale)));
    return select(identity, V(0), -head / beta);
}

template <int Count, class V>
REAM_INLINE void reflect_group(matrix<V> v, V tau, matrix<V> c, index first) {
    V w[Count];
    REAM_UNROLL for (int s = 0; s < Count; ++s) w[s] = c(0, first + s);
    for (index i = 1; i < c.rows; ++i) {
        const V factor = conj(v(i, 0));
        REAM_UNROLL for (int s = 0; s < Count; ++s) w[s] = multiply_add(factor, c(i, first + s), w[s]);
    }
    REAM_UNROLL for (int s = 0; s < Count; ++s) {
        w[s] = -tau * w[s];
        c.set(0, first + s, c(0, first + s) + w[s]);
    }
    for (index i = 1; i < c.rows; ++i) {
        const V factor = v(i, 0);
        REAM_UNROLL for (int s = 0; s < Count; ++s) c.set(i, first + s, multiply_add(factor, w[s], c(i, first + s)));
    }
}

/// C ← (I - τ v vᴴ) C, several columns at a time so that their sums overlap. v₀ is not read.
template <class V>
REAM_INLINE void reflect(matrix<V> v, V tau, matrix<V> c) {
    constexpr int group = is_complex_lane<V> ? 2 : 4;
    index j = 0;
    for (; j + group <= c.cols; j += group) reflect_group<group>(v, tau, c, j);
    if (group > 2 && j + 2 <= c.cols) {
        reflect_group<2>(v, tau, c, j);
        j += 2;
    }
    if (j < c.cols) reflect_group<1>(v, tau, c, j);
}

/// Brings forward the first column from j on whose part below row j is longest. The norms are summed afresh, which
/// costs no more than the reflection that follows and, unlike updating them, never cancels.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void choose_pivot_column(matrix<V> a, matrix<V> order, index j) {
    using R = real_of<V>;
    const R factor = R(1) / scale_of(largest_entry(a.block(j, j, a.rows - j, a.cols - j)));
    R longest(-1), pivot = as_lane<V>(j);
    for (index l = j; l < a.cols; ++l) {
        const R squares = sum_of_squares(column_of(a, l, j), factor);
        pivot = select(squares > longest, as_lane<V>(l), pivot);
        longest = larger(longest, squares);
    }
    for (index l = j + 1; l < a.cols; ++l) {
        const auto chosen = pivot == as_lane<V>(l);
        if (!any(chosen)) continue;
        exchange_columns(a, j, l, chosen);
        exchange_columns(order, j, l, chosen);
    }
}

/// Leaves R on and above the diagonal of a, and the reflectors below. Pivots if the row `order` is not empty, and
/// exchanges its entries with the columns.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void triangularise(matrix<V> a, matrix<V> tau, matrix<V> order) {
    for (index j = 0; j < tau.rows; ++j) {
        if (order.cols > 0) choose_pivot_column(a, order, j);
        const matrix<V> v = column_of(a, j, j);
        const V t = make_reflector(v);
        tau.set(j, 0, t);
        reflect(v, conj(t), a.block(j, j + 1, v.rows, a.cols - j - 1));
    }
}

/// The leading columns of H₀ H₁ …, of which q has at least one per reflector.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void multiply_reflectors(matrix<V> packed, matrix<V> tau, matrix<V> q) {
    for (index j = q.cols - 1; j >= 0; --j) {
        const V t = j < tau.rows ? tau(j, 0) : V(0);
        if (j < tau.rows) reflect(column_of(packed, j, j), t, q.block(j, j + 1, q.rows - j, q.cols - j - 1));
        for (index i = 0; i < j; ++i) q.set(i, j, V(0));
        q.set(j, j, V(1) - t);
        for (index i = j + 1; i < q.rows; ++i) q.set(i, j, j < tau.rows ? V(0) - t * packed(i, j) : V(0));
    }
}

}  // namespace ream::detail::lanes
