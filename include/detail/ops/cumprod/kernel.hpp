// The kernels of the running product along a row, and of the linear recurrence that gives all its derivatives.
#pragma once

#include "../../lanes/elementwise.hpp"
#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The running product along row i, which must not be empty.
template <class V>
REAM_INLINE void cumprod_of_row(matrix<V> x, matrix<V> y, index i) {
    V product = x(i, 0);
    y.set(i, 0, product);
    for (index k = 1; k < x.cols; ++k) y.set(i, k, product = rounded_product(product, x(i, k)));
}

/// yₖ = bₖ + aₖ₋₁ yₖ₋₁, or if `backwards` yₖ = bₖ + aₖ yₖ₊₁. The y are cotangents, so a zero y times any a, even NaN,
/// is exactly zero. Takes `Rows` rows together, starting at `top`, to hide the latency of each step.
template <int Rows = 1, class V>
REAM_INLINE void recurrence_of_rows(matrix<V> a, matrix<V> b, matrix<V> y, index top, bool backwards) {
    V carried[Rows];
    REAM_UNROLL for (int r = 0; r < Rows; ++r) carried[r] = V(0);
    for (index step = 0; step < b.cols; ++step) {
        const index k = backwards ? b.cols - 1 - step : step, between = backwards ? k : k - 1;
        REAM_UNROLL for (int r = 0; r < Rows; ++r) {
            const index i = top + r;
            carried[r] = step == 0 ? b(i, k) : b(i, k) + scaled_fn::apply(carried[r], a(i, between));
            y.set(i, k, carried[r]);
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
