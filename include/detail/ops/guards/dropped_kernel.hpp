// The kernel with which the adjoint of a zero guard finds the dropped matrices: see adjoint.hpp.
#pragma once

#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// For y = zero_guard(x, g₁, g₂, …), the inputs are x, ȳ and the gₖ. A matrix is dropped if its gₖ are all zero and x
/// or ȳ is not finite. There are two 1 x 1 outputs: a factor for ȳ, which is 0 for a dropped matrix and otherwise 1;
/// and the cotangent of the gₖ, which is NaN for a dropped matrix and otherwise 0.
template <class V>
REAM_INLINE void find_dropped(const frame<V>& m) {
    mask_of<V> dropped(true);
    for (int k = 2; k < m.count - 2; ++k) dropped = all_zero(m[k], dropped);
    if (any(dropped)) dropped = dropped && !(all_finite(m[0]) && all_finite(m[1]));
    m[m.count - 2].set(0, 0, select(dropped, V(0), V(1)));
    m[m.count - 1].set(0, 0, select(dropped, poison<V>(), V(0)));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
