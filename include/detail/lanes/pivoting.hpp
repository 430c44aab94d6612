// The pivot searches and elimination steps that LU and its kin share. Each lane picks its own pivots. row_swaps.hpp
// exchanges the rows of a matrix in memory.
#pragma once

#include "divisor.hpp"
#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Finds the first of some consecutive rows whose entry has the largest size. NaN never beats another size.
template <class R>
struct pivot_search {
    R next, row, best;

    REAM_INLINE explicit pivot_search(index first) : next(as_lane<R>(first)), row(next), best(0) {}
    /// Starts with row `first` already considered, with this size.
    REAM_INLINE pivot_search(index first, R size) : next(as_lane<R>(first + 1)), row(as_lane<R>(first)), best(size) {}

    /// Considers the next row, and returns the lanes in which it is the largest so far.
    REAM_INLINE mask_of<R> consider(R size) {
        const mask_of<R> leads = size > best;
        row = select(leads, next, row);
        best = larger(best, size);
        next += R(1);
        return leads;
    }
};

/// Partial pivoting: the largest |Re| + |Im| in column k, from row `first` on.
template <class V>
REAM_INLINE pivot_search<real_of<V>> largest_in_column(matrix<V> a, index k, index first) {
    pivot_search<real_of<V>> search(first);
    for (index i = first; i < a.rows; ++i) search.consider(abs1(a(i, k)));
    return search;
}

/// The pivot's row at step K, for a real matrix in registers.
template <int K, int Rows, int Cols, class V>
REAM_INLINE V pivot_row(const V (&f)[Rows][Cols]) {
    pivot_search<V> search(K, abs(f[K][K]));
    REAM_UNROLL for (int i = K + 1; i < Rows; ++i) search.consider(abs(f[i][K]));
    return search.row;
}

/// `exchange_with_row` for column j of a matrix in registers.
template <int K, int Rows, int Cols, class V>
REAM_INLINE void exchange_in_registers(V (&f)[Rows][Cols], int j, V partner) {
    const V old = f[K][j];
    REAM_UNROLL for (int i = K + 1; i < Rows; ++i) {
        const mask_of<V> chosen = partner == as_lane<V>(i);
        f[K][j] = select(chosen, f[i][j], f[K][j]);
        f[i][j] = select(chosen, old, f[i][j]);
    }
}

template <class R>
struct complete_pivot {
    R row, column, size;
};

/// Complete pivoting: the first entry, in row-major order, with the largest `size(i, j)` for i and j in [first, end).
template <class R, class Size>
REAM_INLINE complete_pivot<R> largest_in_square(index first, index end, Size size) {
    pivot_search<R> down(first);
    R column = down.row;
    for (index i = first; i < end; ++i) {
        pivot_search<R> along(first);
        for (index j = first; j < end; ++j) along.consider(size(i, j));
        column = select(down.consider(along.best), along.row, column);
    }
    return {down.row, column, down.best};
}

/// Elimination carries on past a zero pivot by dividing by 1 instead.
template <class V>
REAM_INLINE V nonzero_pivot(V pivot) {
    return select(pivot == V(0), V(1), pivot);
}

/// Divides a column by a `nonzero_pivot`. An entry equal to the pivot gives exactly 1, so that equal rows cancel.
template <class V>
REAM_INLINE void divide_by_pivot(matrix<V> column, V pivot) {
    pivot = nonzero_pivot(pivot);
    if constexpr (is_complex_lane<V>) {
        const divisor<V> d(pivot);
        for (index i = 0; i < column.rows; ++i) column.set(i, 0, select(column(i, 0) == pivot, V(1), column(i, 0) / d));
    } else {
        for (index i = 0; i < column.rows; ++i) column.set(i, 0, column(i, 0) / pivot);
    }
}

/// Subtracts from the rows after k their multiples of row k, in the columns after k.
template <class V>
REAM_INLINE void subtract_pivot_row(matrix<V> a, index k) {
    for (index i = k + 1; i < a.rows; ++i) {
        const V factor = -a(i, k);
        for (index j = k + 1; j < a.cols; ++j) a.set(i, j, multiply_add(factor, a(k, j), a(i, j)));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
