// C = ±A B for one real matrix, with a register's worth of each row in the lanes.
#pragma once

#include "../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A block that sticks out of c moves back, and computes some entries twice.
template <class V, int Rows, int Packs, class T>
REAM_INLINE void multiply_row_blocks(matrix<T> a, matrix<T> b, matrix<T> c, index j0, T factor) {
    index j[Packs];
    REAM_UNROLL for (int s = 0; s < Packs; ++s) j[s] =
        smaller(j0 + s * width_of<V>, c.cols - width_of<V>) * index{sizeof(T)};
    for (index i0 = 0; i0 < c.rows; i0 += Rows) {
        const index i = smaller(i0, c.rows - Rows);
        V sum[Rows][Packs];
        REAM_UNROLL for (int r = 0; r < Rows; ++r) { REAM_UNROLL for (int s = 0; s < Packs; ++s) sum[r][s] = V(0); }
        for (index k = 0; k < a.cols; ++k) {
            V right[Packs];
            REAM_UNROLL for (int s = 0; s < Packs; ++s) right[s] = held(load<V>(b.at(k, 0) + j[s]));
            REAM_UNROLL for (int r = 0; r < Rows; ++r) {
                const V left(a(i + r, k));
                REAM_UNROLL for (int s = 0; s < Packs; ++s) sum[r][s] = multiply_add(left, right[s], sum[r][s]);
            }
        }
        REAM_UNROLL for (int r = 0; r < Rows; ++r) {
            REAM_UNROLL for (int s = 0; s < Packs; ++s) store(c.at(i + r, 0) + j[s], sum[r][s] * V(factor));
        }
    }
}

/// The rows of b and c are contiguous and at least a register long, and c has at least 4.
template <class V, class T>
REAM_LOOP_NEST void matmul_by_rows(matrix<T> a, matrix<T> b, matrix<T> c, bool negate) {
    constexpr int most_packs = sizeof(V) == 64 ? 4 : 3;
    const T factor = negate ? -1 : 1;
    for (index j = 0; j < c.cols; j += most_packs * width_of<V>) {
        const index packs = (c.cols - j + width_of<V> - 1) / width_of<V>;
        if (packs >= 3) {
            multiply_row_blocks<V, 4, most_packs>(a, b, c, j, factor);
        } else if (packs == 2) {
            multiply_row_blocks<V, 4, 2>(a, b, c, j, factor);
        } else {
            multiply_row_blocks<V, 4, 1>(a, b, c, j, factor);
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
