// The kernel of the inverse of a real matrix: A⁻¹ = U⁻¹ L⁻¹ Pᵀ diag(s), from the factors diag(s) A = P L U.
#pragma once

#include "../../lanes/divisor.hpp"
#include "../../lanes/rank_update.hpp"
#include "../../lanes/row_swaps.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// X ← T⁻¹ X, where T is the lower triangle of t. With `unit`, its diagonal is taken as ones.
template <class V>
REAM_LOOP_NEST void substitute_in_panels(matrix<V> t, matrix<V> x, bool unit) {
    for (index first = 0; first < x.rows; first += panel_width) {
        const index end = first + panel_width < x.rows ? first + panel_width : x.rows;
        for (index k = first; k < end; ++k) {
            if (!unit) {
                const divisor<V> pivot(t(k, k));
                const auto divide = [&]<class U>(U, index j) __attribute__((always_inline)) {
                    store(x.at(k, j), load<U>(x.at(k, j)) * U(pivot.boost) * U(pivot.inverse));
                };
                for_each_run<V>(x.cols, is_run<V>(x.col_stride), divide);
            }
            subtract_multiples(t, x.block(0, 0, end, x.cols), k);
        }
        if (end == x.rows) return;
        subtract_panel_product(x.block(end, 0, x.rows - end, x.cols), t.block(end, first, x.rows - end, panel_width),
                               x.block(first, 0, panel_width, x.cols));
    }
}

/// x = A⁻¹. A zero pivot leaves some entry of x not finite.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void invert_factors(matrix<V> lu, pivot_column<V> pivots, matrix<V> s, matrix<V> x) {
    const index n = x.rows;
    if (n == 0) return;
    // Start from x = Pᵀ diag(s). Until each row is written, its first entry holds the column of its one nonzero.
    const matrix<V> order = x.block(0, 0, n, 1);
    for (index i = 0; i < n; ++i) order.set(i, 0, as_lane<V>(i));
    for (index k = 0; k < n; ++k) exchange_with_row(order, k, pivot_at<V>(pivots, k));
    for (index i = 0; i < n; ++i) {
        const V source = order(i, 0);
        if constexpr (width_of<V> == 1) {
            fill(x.block(i, 0, 1, n), V(0));
            x.set(i, static_cast<index>(source), s(static_cast<index>(source), 0));
        } else {
            V column(0);
            for (index j = 0; j < n; ++j, column += V(1)) x.set(i, j, select(source == column, s(j, 0), V(0)));
        }
    }
    substitute_in_panels(lu, x, true);
    substitute_in_panels(lu.reversed(), x.rows_reversed(), false);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
