// The steps of blocked elimination and substitution, four rows at a time. Each entry gets its terms in the order of the
// plain algorithm, so blocking changes no bit.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

inline constexpr int panel_width = 4;

/// C -= A B for an A of Rows x Depth, which stays in registers.
template <int Rows, int Depth, class V>
REAM_INLINE void subtract_block_product(matrix<V> c, matrix<V> a, matrix<V> b) {
    V factors[Rows][Depth];
    REAM_UNROLL for (int r = 0; r < Rows; ++r) { REAM_UNROLL for (int p = 0; p < Depth; ++p) factors[r][p] = -a(r, p); }
    const auto update = [&]<class U>(U, index j) __attribute__((always_inline)) {
        U known[Depth];
        REAM_UNROLL for (int p = 0; p < Depth; ++p) known[p] = held(load<U>(b.at(p, j)));
        REAM_UNROLL for (int r = 0; r < Rows; ++r) {
            U sum = load<U>(c.at(r, j));
            REAM_UNROLL for (int p = 0; p < Depth; ++p) sum = multiply_add(U(factors[r][p]), known[p], sum);
            store(c.at(r, j), sum);
        }
    };
    for_each_run<V>(c.cols, is_run<V>(c.col_stride) && is_run<V>(b.col_stride), update);
}

/// C -= A B for an A of `panel_width` columns.
template <class V>
REAM_LOOP_NEST void subtract_panel_product(matrix<V> c, matrix<V> a, matrix<V> b) {
    index i = 0;
    for (; i + 4 <= c.rows; i += 4) {
        subtract_block_product<4, panel_width>(c.block(i, 0, 4, c.cols), a.block(i, 0, 4, a.cols), b);
    }
    for (; i < c.rows; ++i) {
        subtract_block_product<1, panel_width>(c.block(i, 0, 1, c.cols), a.block(i, 0, 1, a.cols), b);
    }
}

/// Subtracts from the rows of x after k their multiples of row k, by the factors in column k of t.
template <class V>
REAM_INLINE void subtract_multiples(matrix<V> t, matrix<V> x, index k) {
    for (index i = k + 1; i < x.rows; ++i) {
        subtract_block_product<1, 1>(x.block(i, 0, 1, x.cols), t.block(i, k, 1, 1), x.block(k, 0, 1, x.cols));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
