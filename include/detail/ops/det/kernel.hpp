// The kernel of the determinant: the product of the pivots, with its exponent kept apart so that it cannot overflow.
#pragma once

#include "../../lanes/row_swaps.hpp"
#include "../../lanes/wide_number.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// det A, from the factors of diag(s) A.
template <class V>
[[gnu::noinline]] REAM_PORTABLE wide_number<V> determinant(matrix<V> lu, pivot_column<V> pivots, matrix<real_of<V>> s) {
    using R = real_of<V>;
    wide_number<V> product(V(1));
    for (index k = 0; k < lu.rows; ++k) {
        product.multiply(select(pivot_at<V>(pivots, k) == as_lane<V>(k), lu(k, k), -lu(k, k)));
        if (const R scale = s(k, 0); any(scale != R(1))) product.multiply(V(R(1) / scale));
    }
    // Adding zero turns -0 into +0: the determinant of a singular matrix has no sign.
    product.mantissa = product.mantissa + V(0);
    return product;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
