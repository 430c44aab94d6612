// The kernel of the matrix product C = ±A B, in blocks of C that stay in registers.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Computes the block of c at (i0, j0). A block that runs past the edge of c repeats the last row or column, which
/// costs less than separate code for every edge.
template <int Rows, int Cols, class V>
REAM_INLINE void multiply_block(matrix<V> a, matrix<V> b, matrix<V> c, index i0, index j0, bool negate) {
    index i[Rows], j[Cols];
    V sum[Rows][Cols];
    REAM_UNROLL for (int r = 0; r < Rows; ++r) i[r] = i0 + r < c.rows ? i0 + r : c.rows - 1;
    REAM_UNROLL for (int s = 0; s < Cols; ++s) j[s] = j0 + s < c.cols ? j0 + s : c.cols - 1;
    REAM_UNROLL for (int r = 0; r < Rows; ++r) { REAM_UNROLL for (int s = 0; s < Cols; ++s) sum[r][s] = V(0); }
    for (index k = 0; k < a.cols; ++k) {
        V right[Cols];
        REAM_UNROLL for (int s = 0; s < Cols; ++s) right[s] = b(k, j[s]);
        REAM_UNROLL for (int r = 0; r < Rows; ++r) {
            const V left = a(i[r], k);
            REAM_UNROLL for (int s = 0; s < Cols; ++s) sum[r][s] = multiply_add(left, right[s], sum[r][s]);
        }
    }
    const real_of<V> factor(negate ? -1.0F : 1.0F);
    REAM_UNROLL for (int r = 0; r < Rows; ++r) {
        REAM_UNROLL for (int s = 0; s < Cols; ++s) c.set(i[r], j[s], sum[r][s] * factor);
    }
}

template <int Rows, int Cols, class V>
REAM_INLINE void multiply_blocks(matrix<V> a, matrix<V> b, matrix<V> c, bool negate, bool lower_only) {
    for (index i = 0; i < c.rows; i += Rows) {
        for (index j = 0; j < c.cols && (!lower_only || j < i + Rows); j += Cols)
            multiply_block<Rows, Cols>(a, b, c, i, j, negate);
    }
}

/// How many entries blocks of this size compute to cover c, counting the repeats at the edges.
template <int Rows, int Cols, class V>
REAM_INLINE index padded_size(matrix<V> c) {
    return (c.rows + Rows - 1) / Rows * Rows * ((c.cols + Cols - 1) / Cols * Cols);
}

/// `matmul` for an N x N result. a must have at least one column.
template <int N, class V>
REAM_INLINE void matmul_unrolled(matrix<V> a, matrix<V> b, matrix<V> c, bool negate, part kept) {
    V sum[N][N];
    REAM_UNROLL for (int i = 0; i < N; ++i) { REAM_UNROLL for (int j = 0; j < N; ++j) sum[i][j] = a(i, 0) * b(0, j); }
    for (index k = 1; k < a.cols; ++k) {
        REAM_UNROLL for (int i = 0; i < N; ++i) {
            REAM_UNROLL for (int j = 0; j < N; ++j) sum[i][j] = multiply_add(a(i, k), b(k, j), sum[i][j]);
        }
    }
    const V factor(negate ? -1.0F : 1.0F);
    REAM_UNROLL for (int i = 0; i < N; ++i) {
        REAM_UNROLL for (int j = 0; j < N; ++j) {
            const bool dropped = i != j && kept == (i < j ? part::lower : part::upper);
            c.set(i, j, dropped ? V(0) : sum[i][j] * factor);
        }
    }
}

/// The product of a column and a row, or only its lower triangle.
template <class V>
REAM_INLINE void outer_product(matrix<V> a, matrix<V> b, matrix<V> c, bool negate, bool lower_only) {
    for (index i = 0; i < c.rows; ++i) {
        const V left = negate ? -a(i, 0) : a(i, 0);
        const index end = lower_only && i < c.cols ? i + 1 : c.cols;
        const auto write = [&]<class U>(U, index j) __attribute__((always_inline)) {
            store(c.at(i, j), U(left) * load<U>(b.at(0, j)));
        };
        for_each_run<V>(end, is_run<V>(b.col_stride) && is_run<V>(c.col_stride), write);
    }
    if (lower_only) clear_above(c);
}

/// Computes the `kept` part of the product, and zeros the rest.
template <class V>
REAM_LOOP_NEST void matmul(matrix<V> a, matrix<V> b, matrix<V> c, bool negate = false, part kept = part::whole) {
    if (kept == part::upper || (kept == part::whole && c.rows == 1)) {
        const matrix<V> left = b.transposed();
        b = a.transposed();
        a = left;
        c = c.transposed();
    }
    const bool lower_only = kept != part::whole;
    if (a.cols == 1) return outer_product(a, b, c, negate, lower_only);
    constexpr bool many_registers = sizeof(V) == 64 && !is_complex_lane<V>;
    constexpr int block_rows = is_complex_lane<V> ? 2 : 4, block_cols = many_registers ? 4 : 2;
    if constexpr (is_traced<V>) {
        a.cols > 4 && c.cols > 1 ? multiply_blocks<4, 4>(a, b, c, negate, lower_only)
                                 : multiply_blocks<1, 1>(a, b, c, negate, lower_only);
    } else if (c.cols == 1) {
        multiply_blocks<block_rows, 1>(a, b, c, negate, lower_only);
    } else if (!is_complex_lane<V> && padded_size<3, 3>(c) * 9 < padded_size<block_rows, block_cols>(c) * 8) {
        if constexpr (!is_complex_lane<V>) multiply_blocks<3, 3>(a, b, c, negate, lower_only);
    } else {
        multiply_blocks<block_rows, block_cols>(a, b, c, negate, lower_only);
    }
    if (lower_only) clear_above(c);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
