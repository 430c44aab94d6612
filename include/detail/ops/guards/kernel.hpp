// The kernels of the guards, which replace whole matrices by zeros or by NaN. The result may be stored over the input.
#pragma once

#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The operands are x, the cotangents, and the result: x, or zeros where all the cotangents are zero.
template <class V>
REAM_INLINE void zero_guard(const frame<V>& m, [[maybe_unused]] bool is_linear) {
    const int last = m.count - 1;
    if (m.data[0] != m.data[last]) copy(m[0], m[last]);
    mask_of<V> zero(true);
    for (int k = 1; k < last; ++k) zero = all_zero(m[k], zero);
    if constexpr (is_traced<V>) {
        if (is_linear) return clear_lanes(m[last], zero);
    }
    if (may_need(zero)) fill_lanes(m[last], zero, V(0));
}

/// y = x, or NaN where `failed` is set. Returns the status, which is `code` there and 0 elsewhere.
template <class V>
REAM_INLINE real_of<V> fail_where(matrix<V> x, mask_of<V> failed, matrix<V> y, int code) {
    if (x.data != y.data) copy(x, y);
    if (any(failed)) fill_lanes(y, failed, poison<V>());
    return select(failed, as_lane<V>(code), as_lane<V>(0));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
