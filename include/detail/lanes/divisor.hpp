// Division by way of a reciprocal.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Divides many numbers by the same d, with only one real division. A subnormal d is first scaled up by `boost`, so
/// that its reciprocal does not overflow.
template <class V>
struct divisor {
    real_of<V> boost;
    V inverse;

    divisor() = default;
    REAM_INLINE explicit divisor(V d) : boost(1) {
        using R = real_of<V>;
        if (!skips_repairs<V>()) boost = select(largest_part(d) < R(smallest_normal<V>), R(1 / epsilon<V>), boost);
        inverse = V(1) / (d * boost);
        // The usual program has no boost, and this doubts the items that need one.
        if (skips_repairs<V>()) (void)all(is_finite(inverse));
    }

    friend REAM_INLINE V operator/(V x, const divisor& d) { return x * d.boost * d.inverse; }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
