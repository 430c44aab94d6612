// Replaces whole matrices by zeros or by NaN. The result may be stored over the input.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Those of the given lanes in which all of g is zero. A live cotangent nearly always shows in its first entry.
template <class V>
REAM_INLINE mask_of<V> still_zero(mask_of<V> zero, matrix<V> g) {
    for (index i = 0; i < g.rows; ++i) {
        for (index j = 0; j < g.cols; ++j) {
            zero = zero && g(i, j) == V(0);
            if (!any(zero)) return zero;
        }
    }
    return zero;
}

template <class V>
REAM_INLINE void zero_guard(const frame<V>& m) {
    const int last = m.count - 1;
    if (m.data[0] != m.data[last]) copy(m[0], m[last]);
    mask_of<V> zero(true);
    for (int k = 1; k < last; ++k) zero = still_zero(zero, m[k]);
    if (any(zero)) fill_lanes(m[last], zero, V(0));
}

template <class V>
REAM_INLINE real_of<V> fail_where(const frame<V>& m, int code) {
    if (m.data[0] != m.data[2]) copy(m[0], m[2]);
    const mask_of<V> failed = m.template as<mask_of<V>>(1)(0, 0);
    if (any(failed)) fill_lanes(m[2], failed, poison<V>());
    return select(failed, as_lane<V>(code), as_lane<V>(0));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
