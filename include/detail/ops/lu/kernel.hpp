// Pᵀ A = L U by Gaussian elimination, where each lane picks its own pivots, and the reverse of it.
#pragma once

#include "../../lanes/rank_update.hpp"
#include "../../lanes/row_swaps.hpp"
#include "../solve_triangular/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// y -= a conj(x), for columns x and y. The last group of rows repeats a row rather than stick out.
template <class V>
REAM_INLINE void subtract_matrix_vector(matrix<V> y, matrix<V> a, matrix<V> x) {
    constexpr int group = 4;
    if (a.cols == 0) return;
    for (index first = 0; first < y.rows; first += group) {
        index i[group];
        V sum[group];
        REAM_UNROLL for (int r = 0; r < group; ++r) {
            i[r] = first + r < y.rows ? first + r : y.rows - 1;
            sum[r] = y(i[r], 0);
        }
        for (index p = 0; p < a.cols; ++p) {
            const V factor = conj(x(p, 0));
            REAM_UNROLL for (int r = 0; r < group; ++r) sum[r] = multiply_add(-a(i[r], p), factor, sum[r]);
        }
        REAM_UNROLL for (int r = 0; r < group; ++r) y.set(i[r], 0, sum[r]);
    }
}

/// Divides a column by a pivot, or by 1 if that is zero. An entry equal to the pivot gives exactly 1, so that equal
/// rows cancel.
template <class V>
REAM_INLINE void divide_by_pivot(matrix<V> column, V pivot) {
    pivot = select(pivot == V(0), V(1), pivot);
    if constexpr (is_complex_lane<V>) {
        const divisor<V> d(pivot);
        for (index i = 0; i < column.rows; ++i) column.set(i, 0, select(column(i, 0) == pivot, V(1), column(i, 0) / d));
    } else {
        for (index i = 0; i < column.rows; ++i) column.set(i, 0, column(i, 0) / pivot);
    }
}

/// Finds the first of some consecutive rows whose entry has the largest |Re| + |Im|.
template <class V>
struct pivot_search {
    real_of<V> next, row, best;

    REAM_INLINE explicit pivot_search(index first) : next(as_lane<V>(first)), row(next), best(-1) {}

    REAM_INLINE void consider(V entry) {
        row = select(abs1(entry) > best, next, row);
        best = larger(best, abs1(entry));
        next += real_of<V>(1);
    }
};

template <class V>
REAM_INLINE real_of<V> pivot_row(matrix<V> a, index k) {
    pivot_search<V> search(k);
    for (index i = k; i < a.rows; ++i) search.consider(a(i, k));
    return search.row;
}

/// `eliminate` for a real N x N matrix.
template <int N, class V>
REAM_INLINE void eliminate_in_registers(V (&f)[N][N], V (&pivots)[N], bool pivoting = true) {
    REAM_UNROLL for (int k = 0; k < N; ++k) {
        V row = as_lane<V>(k), best = abs(f[k][k]);
        if (pivoting) {
            REAM_UNROLL for (int i = k + 1; i < N; ++i) {
                row = select(abs(f[i][k]) > best, as_lane<V>(i), row);
                best = larger(best, abs(f[i][k]));
            }
            REAM_UNROLL for (int i = k + 1; i < N; ++i) {
                REAM_UNROLL for (int j = 0; j < N; ++j) {
                    const V entry = f[i][j];
                    f[i][j] = select(row == as_lane<V>(i), f[k][j], entry);
                    f[k][j] = select(row == as_lane<V>(i), entry, f[k][j]);
                }
            }
        }
        pivots[k] = row;
        REAM_UNROLL for (int i = k + 1; i < N; ++i) {
            f[i][k] = f[i][k] / select(f[k][k] == V(0), V(1), f[k][k]);
            REAM_UNROLL for (int j = k + 1; j < N; ++j) f[i][j] = multiply_add(-f[i][k], f[k][j], f[i][j]);
        }
    }
}

template <int N, class V>
REAM_INLINE void eliminate_unrolled(matrix<V> a, pivot_column<V> pivots, bool pivoting) {
    V f[N][N], rows[N];
    REAM_UNROLL for (int i = 0; i < N; ++i) { REAM_UNROLL for (int j = 0; j < N; ++j) f[i][j] = a(i, j); }
    eliminate_in_registers(f, rows, pivoting);
    REAM_UNROLL for (int i = 0; i < N; ++i) {
        set_pivot<V>(pivots, i, rows[i]);
        REAM_UNROLL for (int j = 0; j < N; ++j) a.set(i, j, f[i][j]);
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

/// The same for a few columns in which row k is still to be exchanged with `partner`. Stores set the pace, and doing
/// both at once halves them.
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
        const real_of<V> row = pivoting ? pivot_row(a, k) : as_lane<V>(k);
        set_pivot<V>(pivots, k, row);
        exchange_with_row(width_of<V> == 1 ? a : a.block(0, 0, a.rows, k + 1), k, row);
        divide_by_pivot(a.block(k + 1, k, a.rows - k - 1, 1), a(k, k));
        if constexpr (width_of<V> == 1) {
            subtract_pivot_row(a, k);
        } else {
            constexpr int group = is_complex_lane<V> ? 1 : 4;
            index j = k + 1;
            for (; group > 1 && j + group <= a.cols; j += group) exchange_and_subtract<group>(a, k, j, row);
            for (; j < a.cols; ++j) exchange_and_subtract<1>(a, k, j, row);
        }
    }
}

/// Makes column k of L, and updates a few columns after it. Meanwhile it finds the pivot of the first of those.
template <class V>
REAM_INLINE V eliminate_in_panel(matrix<V> a, index k, index columns) {
    const V pivot = select(a(k, k) == V(0), V(1), a(k, k));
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
            if (s == 0) search.consider(entry);
        }
    }
    return search.row;
}

/// `eliminate` for a real matrix, with the columns after a panel updated once for all of its steps.
template <class V>
REAM_LOOP_NEST void eliminate_in_panels(matrix<V> a, pivot_column<V> pivots, bool pivoting) {
    for (index first = 0; first < pivots.rows; first += panel_width) {
        const index end = first + panel_width < pivots.rows ? first + panel_width : pivots.rows;
        V row = pivoting ? pivot_row(a, first) : V(0);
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
    if constexpr (!is_complex_lane<V>) {
        // Panels win once the exchanges no longer have to visit most rows.
        const index fewest_rows = width_of<V> == 1 || !pivoting ? 8 : 2 * width_of<V>;
        if (a.rows >= fewest_rows) return eliminate_in_panels(a, pivots, pivoting);
    }
    const auto unrolled = [&](auto size) __attribute__((always_inline)) {
        eliminate_unrolled<size>(a, pivots, pivoting);
    };
    if (!with_small_size<V>(a.rows == a.cols ? a.rows : 0, unrolled)) eliminate(a, pivots, pivoting);
}

/// The first zero pivot, counted from 1, or `status_not_finite`.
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

/// Gives failed matrices NaN for factors and -1 for pivots, and returns their status.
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

/// L and U from their packed form. The status is that of `first_bad_swap`.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> split_factors(matrix<V> lu, pivot_column<V> pivots, matrix<V> l,
                                                         matrix<V> u) {
    if constexpr (plain_real<V>) {
        copy(lu, l);
        copy(lu, u);
        clear_above(l);
        clear_above(u.transposed());
    } else {
        for (index i = 0; i < l.rows; ++i) {
            for (index j = 0; j < l.cols; ++j) l.set(i, j, j < i ? lu(i, j) : V(0));
        }
        for (index i = 0; i < u.rows; ++i) {
            for (index j = 0; j < u.cols; ++j) u.set(i, j, j < i ? V(0) : lu(i, j));
        }
    }
    for (index i = 0; i < u.rows; ++i) l.set(i, i, V(1));
    const real_of<V> status = first_bad_swap<V>(pivots, lu.rows);
    if (const mask_of<V> failed = status != real_of<V>(0); any(failed)) {
        fill_lanes(l, failed, poison<V>());
        fill_lanes(u, failed, poison<V>());
    }
    return status;
}

/// Turns the cotangent g of the packed factors into that of L U, in place, from the last step of the elimination back.
template <class V>
REAM_LOOP_NEST void eliminate_backwards(matrix<V> lu, matrix<V> g) {
    const matrix<V> gt = g.transposed();
    for (index k = (g.rows < g.cols ? g.rows : g.cols) - 1; k >= 0; --k) {
        const index below = g.rows - k - 1, right = g.cols - k - 1;
        const matrix<V> column = g.block(k + 1, k, below, 1);
        subtract_matrix_vector(column, g.block(k + 1, k + 1, below, right), lu.transposed().block(k + 1, k, right, 1));
        divide_by_pivot(column, conj(lu(k, k)));
        subtract_matrix_vector(gt.block(k, k, right + 1, 1), gt.block(k, k + 1, right + 1, below),
                               lu.block(k + 1, k, below, 1));
    }
}

/// The first zero pivot, if the cotangent reaches an entry that was computed by dividing by it.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> pivot_without_derivative(matrix<V> lu, matrix<V> cotangent) {
    real_of<V> status(0);
    for (index k = (lu.rows < lu.cols ? lu.rows : lu.cols) - 1; k >= 0; --k) {
        const mask_of<V> zero = lu(k, k) == V(0);
        if (!any(zero)) continue;
        for (index i = k + 1; i < lu.rows; ++i) {
            for (index j = k; j < lu.cols; ++j) {
                status = select(zero && cotangent(i, j) != V(0), as_lane<V>(k + 1), status);
            }
        }
    }
    return status;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
