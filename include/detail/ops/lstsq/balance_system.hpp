// G = s A, or s Aᴴ if A is wide, with a power of two s that brings the columns of A around 1.
#pragma once

#include "../../lanes/columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// s, from the largest entry of each column.
template <class V>
REAM_INLINE real_of<V> balancing_factor(matrix<V> sizes) {
    using R = real_of<V>;
    R low(largest<V>), high(0);
    for (index j = 0; j < sizes.rows; ++j) {
        const R size = real(sizes(j, 0));
        low = select(size > R(0), smaller(low, size), low);
        high = larger(high, size);
    }
    return centring_factor(low, high);
}

/// Writes column j of s A to G, and replaces its entry in `sizes` by its norm.
template <class V>
REAM_INLINE void balance_column(matrix<V> a, matrix<V> g, real_of<V> s, matrix<V> sizes, index j) {
    using R = real_of<V>;
    const bool wide = a.rows < a.cols;
    const matrix<V> to = wide ? g.transposed() : g;
    const R scale = scale_of(real(sizes(j, 0)) * s), inverse = R(1) / scale;
    R squares(0);
    for (index i = 0; i < a.rows; ++i) {
        const V x = a(i, j) * s;
        squares += abs2(x * inverse);
        to.set(i, j, wide ? conj(x) : x);
    }
    sizes.set(j, 0, V(sqrt(squares) * scale));
}

/// Writes G, s, and the norms of the columns of s A.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void balance_system(matrix<V> a, matrix<V> g, matrix<V> s, matrix<V> norms) {
    for (index j = 0; j < a.cols; ++j) norms.set(j, 0, V(largest_entry(column_of(a, j))));
    const real_of<V> factor = balancing_factor(norms);
    s.set(0, 0, V(factor));
    for (index j = 0; j < a.cols; ++j) balance_column(a, g, factor, norms, j);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
