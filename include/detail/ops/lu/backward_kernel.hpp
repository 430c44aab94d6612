// The kernels of the adjoint of LU. They run Gaussian elimination backwards, which turns the cotangent of the factors
// into the cotangent of their product.
#pragma once

#include "../../lanes/pivoting.hpp"
#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// y -= a conj(x), for columns x and y. A group of rows that runs past the last row repeats that row.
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

/// The first zero pivot, counted from 1, for which the cotangent reaches an entry that would be computed by dividing by
/// that pivot. It is 0 if there is none.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> pivot_without_derivative(matrix<V> lu, matrix<V> cotangent) {
    real_of<V> status(0);
    for (index k = (lu.rows < lu.cols ? lu.rows : lu.cols) - 1; k >= 0; --k) {
        const mask_of<V> zero = lu(k, k) == V(0);
        if (!any(zero)) continue;
        const mask_of<V> unused = all_zero(cotangent.block(k + 1, k, lu.rows - k - 1, lu.cols - k), zero);
        status = select(zero && !unused, as_lane<V>(k + 1), status);
    }
    return status;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
