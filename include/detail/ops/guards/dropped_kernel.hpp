// What the guards of a gradient decide for each matrix when that gradient is itself differentiated.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Which of the `candidates` have only zeros.
template <class V>
[[gnu::noinline]] REAM_PORTABLE mask_of<V> all_zero(matrix<V> a, mask_of<V> candidates) {
    for (index i = 0; i < a.rows && any(candidates); ++i) {
        for (index j = 0; j < a.cols; ++j) candidates = candidates && a(i, j) == V(0);
    }
    return candidates;
}

/// Operands: what a zero guard was given, its own cotangent, those it guards by; then 1 or 0, and 0 or NaN.
template <class V>
REAM_INLINE void find_dropped(const frame<V>& m) {
    mask_of<V> dropped(true);
    for (int k = 2; k < m.count - 2; ++k) dropped = all_zero(m[k], dropped);
    if (any(dropped)) dropped = dropped && !(all_finite(m[0]) && all_finite(m[1]));
    m[m.count - 2].set(0, 0, select(dropped, V(0), V(1)));
    m[m.count - 1].set(0, 0, select(dropped, poison<V>(), V(0)));
}

/// Operands: a cotangent, a mask, and the mask without the matrices whose cotangent is zero.
template <class V>
REAM_INLINE void unless_zero(const frame<V>& m) {
    const mask_of<V> marked = m.template as<mask_of<V>>(1)(0, 0);
    m.template as<mask_of<V>>(2).set(0, 0, marked && !all_zero(m[0], marked));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
