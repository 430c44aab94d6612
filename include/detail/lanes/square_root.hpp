// A square root, and quotients by it, as a plane rotation needs them.
#pragma once

#include "../simd/lanes.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The root of a positive, finite number. `x / root` divides by it.
template <class R>
struct square_root {
    R value;

    REAM_INLINE explicit square_root(R x) : value(sqrt(x)) {}
    friend REAM_INLINE R operator/(R x, const square_root& root) { return x / root.value; }
};

template <class R>
concept estimates_roots = requires(R x) {
    estimate_inverse_sqrt(x);
};

/// Where the processor can estimate 1 / √x, its divider would be the bottleneck, so the estimate is refined by products
/// instead. A last step on the exact residual leaves each result as well rounded as the divider's.
template <estimates_roots R>
struct square_root<R> {
    R value, inverse;

    REAM_INLINE explicit square_root(R x) {
        const R rough = estimate_inverse_sqrt(x), error = multiply_add(-(x * rough), rough, R(1));
        inverse = multiply_add(rough * error, multiply_add(error, R(0.375), R(0.5)), rough);
        const R near = x * inverse;
        value = multiply_add(fused(-near, near, x), R(0.5) * inverse, near);
    }

    friend REAM_INLINE R operator/(R x, const square_root& root) {
        const R near = x * root.inverse;
        return multiply_add(fused(-near, root.value, x), root.inverse, near);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes
