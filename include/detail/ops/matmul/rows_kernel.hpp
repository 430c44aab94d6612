// The kernels of C = ±A B for one real matrix, with neighbouring entries of a row in the lanes of a register.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// How many registers of each row of C are computed in one pass over A.
template <class V>
inline constexpr int row_packs = sizeof(V) == 64 ? 4 : 3;

/// Computes `Rows` rows of c from row i on. In each row it computes the registers that start at `offsets`, in bytes.
/// With `adds`, the product is added to c.
template <class V, int Rows, int Packs, class T>
REAM_INLINE void multiply_rows(matrix<T> a, matrix<T> b, matrix<T> c, index i, const index (&offsets)[Packs], T factor,
                               bool adds) {
    V sum[Rows][Packs];
    REAM_UNROLL for (int r = 0; r < Rows; ++r) { REAM_UNROLL for (int s = 0; s < Packs; ++s) sum[r][s] = V(0); }
    for (index k = 0; k < a.cols; ++k) {
        V right[Packs];
        REAM_UNROLL for (int s = 0; s < Packs; ++s) right[s] = held(load<V>(b.at(k, 0) + offsets[s]));
        REAM_UNROLL for (int r = 0; r < Rows; ++r) {
            const V left(a(i + r, k));
            REAM_UNROLL for (int s = 0; s < Packs; ++s) sum[r][s] = multiply_add(left, right[s], sum[r][s]);
        }
    }
    // All registers of a row of c are read before any is stored, since they may overlap.
    REAM_UNROLL for (int r = 0; r < Rows; ++r) {
        REAM_UNROLL for (int s = 0; s < Packs; ++s) {
            sum[r][s] =
                adds ? multiply_add(sum[r][s], V(factor), load<V>(c.at(i + r, 0) + offsets[s])) : sum[r][s] * V(factor);
        }
        REAM_UNROLL for (int s = 0; s < Packs; ++s) store(c.at(i + r, 0) + offsets[s], sum[r][s]);
    }
}

/// Computes `Packs` registers of columns from `first` on. A register or a block of rows that would run past the edge of
/// c is moved back, and so computes some entries twice. With `Adds`, overlapping blocks of rows would add twice, so the
/// last rows then go one by one.
template <class V, int Packs, bool Adds, class T>
REAM_INLINE void multiply_row_blocks(matrix<T> a, matrix<T> b, matrix<T> c, index first, T factor) {
    index offsets[Packs];
    REAM_UNROLL for (int s = 0; s < Packs; ++s) offsets[s] =
        smaller(first + s * width_of<V>, c.cols - width_of<V>) * index{sizeof(T)};
    const index blocked = Adds ? c.rows / 4 * 4 : c.rows;
    for (index i = 0; i < blocked; i += 4) multiply_rows<V, 4>(a, b, c, smaller(i, c.rows - 4), offsets, factor, Adds);
    for (index i = blocked; Adds && i < c.rows; ++i) multiply_rows<V, 1>(a, b, c, i, offsets, factor, true);
}

/// The rows of b and c must be contiguous and at least a register long, and c must have at least 4 rows. With `Adds`,
/// the product is added to c, whose rows must then fit in `row_packs` registers.
template <class V, bool Adds = false, class T>
REAM_LOOP_NEST void matmul_by_rows(matrix<T> a, matrix<T> b, matrix<T> c, bool negate) {
    const T factor = negate ? -1 : 1;
    for (index j = 0; j < c.cols; j += row_packs<V> * width_of<V>) {
        const index packs = (c.cols - j + width_of<V> - 1) / width_of<V>;
        if (packs >= 3) {
            multiply_row_blocks<V, row_packs<V>, Adds>(a, b, c, j, factor);
        } else if (packs == 2) {
            multiply_row_blocks<V, 2, Adds>(a, b, c, j, factor);
        } else {
            multiply_row_blocks<V, 1, Adds>(a, b, c, j, factor);
        }
    }
}

/// `matmul_by_rows` for a c whose rows fit in `row_packs` registers. b may have any height and strides: it is copied a
/// few rows at a time to a buffer that stays in the L1 cache.
template <class V, class T>
REAM_LOOP_NEST void matmul_by_panel(matrix<T> a, matrix<T> b, matrix<T> c, bool negate) {
    constexpr index depth = 128, row_bytes = row_packs<V> * sizeof(V);
    alignas(64) char room[depth * row_bytes];
    for (index k = 0; k < a.cols; k += depth) {
        const matrix<T> piece{room, smaller(depth, a.cols - k), c.cols, row_bytes, sizeof(T)},
            left = a.block(0, k, a.rows, piece.rows);
        copy(b.block(k, 0, piece.rows, c.cols), piece);
        k == 0 ? matmul_by_rows<V>(left, piece, c, negate) : matmul_by_rows<V, true>(left, piece, c, negate);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
