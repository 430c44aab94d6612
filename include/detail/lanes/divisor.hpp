// Division by way of a reciprocal.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Divides many numbers by one with a single division. A subnormal divisor is scaled up, lest its inverse overflow.
template <class V>
struct divisor {
    real_of<V> boost;
    V inverse;

    divisor() = default;
    REAM_INLINE explicit divisor(V d) : boost(1) {
        using R = real_of<V>;
        if (!skips_repairs<V>()) boost = select(largest_part(d) < R(smallest_normal<V>), R(1 / epsilon<V>), boost);
        inverse = V(1) / (d * boost);
        if (skips_repairs<V>()) (void)all(is_finite(inverse));
    }

    friend REAM_INLINE V operator/(V x, const divisor& d) { return x * d.boost * d.inverse; }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
