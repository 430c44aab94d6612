// The kernel that scales a least-squares matrix before its QR factorisation. It makes the tall matrix G = s A, or s Aᴴ
// if A is wide, where s is a power of two that centres the sizes of A's columns on 1.
#pragma once

#include "../../lanes/columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Chooses s. `sizes` holds the largest entry of each column of A.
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

/// A view of one column of type U that starts at column j. If U is a pack, its lanes are neighbouring columns of a.
template <class U, class V>
REAM_INLINE matrix<U> columns_as(matrix<V> a, index j) {
    return {a.at(0, j), a.rows, 1, a.row_stride, a.col_stride};
}

/// Writes a column of s A, or its conjugate, and returns its norm. `size` is the largest entry of the column of A.
template <class V>
REAM_INLINE real_of<V> balance_column(matrix<V> column, matrix<V> to, bool conjugates, real_of<V> s, real_of<V> size) {
    using R = real_of<V>;
    const R scale = scale_of(size * s), inverse = R(1) / scale;
    R squares(0);
    for (index i = 0; i < column.rows; ++i) {
        const V x = column(i, 0) * s;
        squares += abs2(x * inverse);
        to.set(i, 0, conjugates ? conj(x) : x);
    }
    return sqrt(squares) * scale;
}

/// Writes column j of s A to G, and replaces entry j of `sizes` by that column's norm. If U is a pack of neighbouring
/// columns, it does all of them.
template <class V, class U = V>
REAM_INLINE void balance_columns(matrix<V> a, matrix<V> g, real_of<V> s, matrix<V> sizes, index j) {
    const bool wide = a.rows < a.cols;
    const real_of<U> norm = balance_column(columns_as<U>(a, j), columns_as<U>(wide ? g.transposed() : g, j), wide,
                                           real_of<U>(s), real(load<U>(sizes.at(j, 0))));
    store(sizes.at(j, 0), U(norm));
}

/// Writes G, s, and the norms of the columns of s A.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void balance_system(matrix<V> a, matrix<V> g, matrix<V> s, matrix<V> norms) {
    const bool by_runs =
        a.rows >= a.cols && is_run<V>(a.col_stride) && is_run<V>(g.col_stride) && is_run<V>(norms.row_stride);
    const auto measure = [&]<class U>(U, index j) __attribute__((always_inline)) {
        store(norms.at(j, 0), U(largest_entry(columns_as<U>(a, j))));
    };
    for_each_run<V>(a.cols, by_runs, measure);
    const real_of<V> factor = balancing_factor(norms);
    s.set(0, 0, V(factor));
    const auto balance = [&]<class U>(U, index j) __attribute__((always_inline)) {
        balance_columns<V, U>(a, g, factor, norms, j);
    };
    for_each_run<V>(a.cols, by_runs, balance);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
