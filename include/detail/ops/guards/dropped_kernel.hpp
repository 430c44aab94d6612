// What the guards of a gradient decide for each matrix when that gradient is itself differentiated.
#pragma once

#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Operands: what a zero guard was given, its own cotangent, those it guards by; then 1 or 0, and 0 or NaN.
template <class V>
REAM_INLINE void find_dropped(const frame<V>& m) {
    mask_of<V> dropped(true);
    for (int k = 2; k < m.count - 2; ++k) dropped = all_zero(m[k], dropped);
    if (any(dropped)) dropped = dropped && !(all_finite(m[0]) && all_finite(m[1]));
    m[m.count - 2].set(0, 0, select(dropped, V(0), V(1)));
    m[m.count - 1].set(0, 0, select(dropped, poison<V>(), V(0)));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
