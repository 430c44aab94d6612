// Rounding to whole numbers, and remainders, of real lanes. They use only the basic lane functions, so they work for
// every lane type and back end.
#pragma once

#include "complex.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The nearest whole number, and the even one at a tie.
template <real_lane V>
REAM_INLINE V nearest_whole(V x) {
    // From 1 / ε on, every floating-point number is whole. So adding 1 / ε rounds the fraction away.
    const V all_whole(1 / epsilon<V>), size = abs(x);
    return select(size < all_whole, copy_sign((size + all_whole) - all_whole, x), x);
}

template <class R>
REAM_INLINE complex<R> nearest_whole(complex<R> z) {
    return {nearest_whole(z.re), nearest_whole(z.im)};
}

template <real_lane V>
REAM_INLINE V whole_below(V x) {
    const V nearest = nearest_whole(x);
    return select(nearest > x, nearest - V(1), nearest);
}

/// A remainder r of a division by b, with b added if that is needed to give it the sign of b.
template <real_lane V>
REAM_INLINE V on_side_of(V b, V r) {
    return select(r != V(0) && (r < V(0)) != (b < V(0)), V(r + b), r);
}

/// a - b floor(a / b), which has the sign of b. For integers, b = 0 gives 0.
template <real_lane V>
REAM_INLINE V floored_remainder(V a, V b) {
    if constexpr (plain_real<scalar_of<V>>) {
        return copy_sign(on_side_of(b, fmod(a, b)), b);
    } else if constexpr (std::is_signed_v<scalar_of<V>>) {
        // The processor traps on a division by 0, and on that of the lowest integer by -1.
        const V divisor = select(b == V(0) || b == V(-1), V(1), b);
        return on_side_of(b, V(a - a / divisor * divisor));
    } else {
        const V divisor = select(b == V(0), V(1), b);
        return V(a - a / divisor * divisor);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
