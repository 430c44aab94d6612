// The kernels of Pᵀ A = L U, by Gaussian elimination in which each lane picks its own pivots.
#pragma once

#include "../../lanes/pivoting.hpp"
#include "../../lanes/rank_update.hpp"
#include "../../lanes/row_swaps.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// `eliminate` from step K on, for a real matrix of N rows held in an array. Any columns after the first N are
/// right-hand sides.
template <bool Pivoting = true, int K = 0, int N, int Cols, class V, class Pause = no_pause>
REAM_INLINE void eliminate_in_registers(V (&f)[N][Cols], V (&pivots)[N], Pause pause = {}) {
    pause();
    pivots[K] = Pivoting ? pivot_row<K>(f) : as_lane<V>(K);
    // Each column is exchanged and updated in one visit, since a matrix of 8 rows does not fit the registers.
    REAM_UNROLL for (int j = 0; j < Cols; ++j) {
        if constexpr (Pivoting) exchange_in_registers<K>(f, j, pivots[K]);
        REAM_UNROLL for (int i = K + 1; i < N; ++i) {
            if (j == K) f[i][j] = f[i][j] / nonzero_pivot(f[K][K]);
            if (j > K) f[i][j] = multiply_add(-f[i][K], f[K][j], f[i][j]);
        }
    }
    if constexpr (K + 1 < N) eliminate_in_registers<Pivoting, K + 1>(f, pivots, pause);
}

template <int N, class V>
REAM_INLINE void eliminate_unrolled(matrix<V> a, pivot_column<V> pivots, bool pivoting) {
    V f[N][N], rows[N];
    REAM_UNROLL for (int i = 0; i < N; ++i) { REAM_UNROLL for (int j = 0; j < N; ++j) f[i][j] = a(i, j); }
    if (pivoting) {
        eliminate_in_registers(f, rows);
    } else {
        eliminate_in_registers<false>(f, rows);
    }
    REAM_UNROLL for (int i = 0; i < N; ++i) {
        set_pivot<V>(pivots, i, rows[i]);
        REAM_UNROLL for (int j = 0; j < N; ++j) a.set(i, j, f[i][j]);
    }
}

/// Exchanges row k with row `partner` and does `subtract_pivot_row`, in `Cols` columns from `first` on. Stores limit
/// the speed, and doing both in one pass halves them.
template <int Cols, class V>
REAM_INLINE void exchange_and_subtract(matrix<V> a, index k, index first, real_of<V> partner) {
    using R = real_of<V>;
    V old[Cols], top[Cols];
    REAM_UNROLL for (int s = 0; s < Cols; ++s) top[s] = old[s] = a(k, first + s);
    R row = as_lane<V>(k);
    for (index i = k + 1; i < a.rows; ++i) {
        row = row + R(1);
        REAM_UNROLL for (int s = 0; s < Cols; ++s) top[s] = select(partner == row, a(i, first + s), top[s]);
    }
    REAM_UNROLL for (int s = 0; s < Cols; ++s) a.set(k, first + s, top[s]);
    row = as_lane<V>(k);
    for (index i = k + 1; i < a.rows; ++i) {
        row = row + R(1);
        const V factor = -a(i, k);
        REAM_UNROLL for (int s = 0; s < Cols; ++s) {
            a.set(i, first + s, multiply_add(factor, top[s], select(partner == row, old[s], a(i, first + s))));
        }
    }
}

/// Factors a in place, and carries on past a zero pivot.
template <class V>
REAM_LOOP_NEST void eliminate(matrix<V> a, pivot_column<V> pivots, bool pivoting) {
    for (index k = 0; k < pivots.rows; ++k) {
        const real_of<V> row = pivoting ? largest_in_column(a, k, k).row : as_lane<V>(k);
        set_pivot<V>(pivots, k, row);
        exchange_with_row(width_of<V> == 1 ? a : a.block(0, 0, a.rows, k + 1), k, row);
        divide_by_pivot(a.block(k + 1, k, a.rows - k - 1, 1), a(k, k));
        if constexpr (width_of<V> == 1) {
            subtract_pivot_row(a, k);
        } else {
            constexpr int group = is_complex_lane<V> || is_traced<V> ? 1 : 4;
            index j = k + 1;
            for (; group > 1 && j + group <= a.cols; j += group) exchange_and_subtract<group>(a, k, j, row);
            for (; j < a.cols; ++j) exchange_and_subtract<1>(a, k, j, row);
        }
    }
}

/// Makes column k of L, and updates the next `columns` columns. Returns the pivot row for column k + 1, which it finds
/// along the way.
template <class V>
REAM_INLINE V eliminate_in_panel(matrix<V> a, index k, index columns) {
    const V pivot = nonzero_pivot(a(k, k));
    V top[panel_width - 1];
    REAM_UNROLL for (int s = 0; s + 1 < panel_width; ++s) top[s] = s < columns ? a(k, k + 1 + s) : V(0);
    pivot_search<V> search(k + 1);
    for (index i = k + 1; i < a.rows; ++i) {
        const V factor = a(i, k) / pivot;
        a.set(i, k, factor);
        REAM_UNROLL for (int s = 0; s + 1 < panel_width; ++s) {
            if (s >= columns) break;
            const V entry = multiply_add(-factor, top[s], a(i, k + 1 + s));
            a.set(i, k + 1 + s, entry);
            if (s == 0) search.consider(abs(entry));
        }
    }
    return search.row;
}

/// `eliminate` for a real matrix, blocked in panels of a few columns. The columns to the right of a panel are updated
/// once for the whole panel.
template <class V>
REAM_LOOP_NEST void eliminate_in_panels(matrix<V> a, pivot_column<V> pivots, bool pivoting) {
    for (index first = 0; first < pivots.rows; first += panel_width) {
        const index end = first + panel_width < pivots.rows ? first + panel_width : pivots.rows;
        V row = pivoting ? largest_in_column(a, first, first).row : V(0);
        for (index k = first; k < end; ++k) {
            set_pivot<V>(pivots, k, pivoting ? row : as_lane<V>(k));
            if (pivoting) exchange_with_row(a, k, row);
            row = eliminate_in_panel(a, k, end - k - 1);
        }
        const index below = a.rows - end, right = a.cols - end;
        for (index k = first; k < end; ++k) subtract_multiples(a, a.block(0, end, end, right), k);
        if (below == 0 || right == 0) return;
        subtract_panel_product(a.block(end, end, below, right), a.block(end, first, below, panel_width),
                               a.block(first, end, panel_width, right));
    }
}

template <class V>
REAM_INLINE void lu_in_place(matrix<V> a, pivot_column<V> pivots, bool pivoting) {
    if constexpr (!is_complex_lane<V> && !is_traced<V>) {
        // Lanes exchange different rows. Panels win once there are enough rows that an exchange touches few of them.
        const index fewest_rows = width_of<V> == 1 || !pivoting ? 8 : 2 * width_of<V>;
        if (a.rows >= fewest_rows) return eliminate_in_panels(a, pivots, pivoting);
    }
    const auto unrolled = [&](auto size) __attribute__((always_inline)) {
        eliminate_unrolled<size>(a, pivots, pivoting);
    };
    if (!with_small_size<V>(a.rows == a.cols ? a.rows : 0, unrolled)) eliminate(a, pivots, pivoting);
}

/// The first zero pivot, counted from 1; 0 if there is none; or `status_not_finite`.
template <class V>
REAM_INLINE real_of<V> pivot_status(matrix<V> lu) {
    real_of<V> status(0);
    // Elimination carries NaN or infinity from anywhere in a square matrix to the diagonal.
    mask_of<V> finite = lu.rows == lu.cols ? mask_of<V>(true) : all_finite(lu);
    for (index k = (lu.rows < lu.cols ? lu.rows : lu.cols) - 1; k >= 0; --k) {
        status = select(lu(k, k) == V(0), as_lane<V>(k + 1), status);
        finite = finite && is_finite(lu(k, k));
    }
    return select(finite, status, as_lane<V>(status_not_finite));
}

/// Fills the factors of failed matrices with NaN and their pivots with -1, and returns the final status. `status` comes
/// from `pivot_status`. A zero pivot is a failure only if `singular_fails`.
template <class V>
REAM_INLINE real_of<V> discard_failed_factors(matrix<V> lu, pivot_column<V> pivots, real_of<V> status,
                                              bool singular_fails) {
    using R = real_of<V>;
    const mask_of<V> failed = singular_fails ? status != R(0) : status < R(0);
    if (!any(failed)) return R(0);
    fill_lanes(lu, failed, poison<V>());
    for (index k = 0; k < pivots.rows; ++k) set_pivot<V>(pivots, k, select(failed, R(-1), pivot_at<V>(pivots, k)));
    return select(failed, status, R(0));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
