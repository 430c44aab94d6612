// The lane type `twin`: two packs that move as one. An iteration that waits on each square root and division in turn
// then has two independent chains of work, whose latencies overlap.
#pragma once

#include "real.hpp"

#ifndef __CUDA_ARCH__

namespace ream::inline REAM_TARGET::detail::lanes {

/// P is a pack of real numbers, or a mask.
template <class P>
struct twin {
    using mask = twin<mask_of<P>>;
    P low, high;

    twin() = default;
    REAM_INLINE twin(P first, P second) : low(first), high(second) {}
    template <plain U>
    REAM_INLINE twin(U x) : low(x), high(x) {}

    friend REAM_INLINE twin operator+(twin a, twin b) { return {a.low + b.low, a.high + b.high}; }
    friend REAM_INLINE twin operator-(twin a, twin b) { return {a.low - b.low, a.high - b.high}; }
    friend REAM_INLINE twin operator*(twin a, twin b) { return {a.low * b.low, a.high * b.high}; }
    friend REAM_INLINE twin operator/(twin a, twin b) { return {a.low / b.low, a.high / b.high}; }
    friend REAM_INLINE twin operator-(twin a) { return {-a.low, -a.high}; }
    REAM_INLINE twin& operator+=(twin b) { return *this = *this + b; }
    friend REAM_INLINE twin multiply_add(twin a, twin b, twin c) {
        return {multiply_add(a.low, b.low, c.low), multiply_add(a.high, b.high, c.high)};
    }

    friend REAM_INLINE mask operator==(twin a, twin b) { return {a.low == b.low, a.high == b.high}; }
    friend REAM_INLINE mask operator!=(twin a, twin b) { return {a.low != b.low, a.high != b.high}; }
    friend REAM_INLINE mask operator<(twin a, twin b) { return {a.low < b.low, a.high < b.high}; }
    friend REAM_INLINE mask operator>(twin a, twin b) { return b < a; }
    friend REAM_INLINE mask operator>=(twin a, twin b) { return {a.low >= b.low, a.high >= b.high}; }
    friend REAM_INLINE twin select(mask m, twin a, twin b) {
        return {select(m.low, a.low, b.low), select(m.high, a.high, b.high)};
    }

    friend REAM_INLINE twin operator&&(twin a, twin b) { return {a.low && b.low, a.high && b.high}; }
    friend REAM_INLINE twin operator||(twin a, twin b) { return {a.low || b.low, a.high || b.high}; }
    friend REAM_INLINE twin operator!(twin a) { return {!a.low, !a.high}; }
    friend REAM_INLINE bool any(twin m) { return any(m.low || m.high); }
    friend REAM_INLINE bool all(twin m) { return all(m.low && m.high); }

    friend REAM_INLINE twin held(twin a) { return {held(a.low), held(a.high)}; }
    friend REAM_INLINE twin abs(twin a) { return {abs(a.low), abs(a.high)}; }
    friend REAM_INLINE twin sqrt(twin a) { return {sqrt(a.low), sqrt(a.high)}; }
    friend REAM_INLINE twin binade(twin a) { return {binade(a.low), binade(a.high)}; }
    friend REAM_INLINE twin copy_sign(twin a, twin b) { return {copy_sign(a.low, b.low), copy_sign(a.high, b.high)}; }
};

template <class P>
requires requires(P x) { estimate_inverse_sqrt(x); }
REAM_INLINE twin<P> estimate_inverse_sqrt(twin<P> x) {
    return {estimate_inverse_sqrt(x.low), estimate_inverse_sqrt(x.high)};
}

template <class P>
REAM_INLINE twin<P> fused(twin<P> a, twin<P> b, twin<P> c) {
    return {fused(a.low, b.low, c.low), fused(a.high, b.high, c.high)};
}

template <class U, class P>
REAM_INLINE auto convert(const twin<P>& x) {
    return twin<typename lane_traits<P>::template with<U>>(convert<U>(x.low), convert<U>(x.high));
}

template <class P>
struct lane_traits<twin<P>> {
    using scalar = scalar_of<P>;
    using element = scalar;
    using real = twin<P>;
    static constexpr int width = 2 * width_of<P>;
    static constexpr bool is_complex = false;
    template <class U>
    using with = twin<typename lane_traits<P>::template with<U>>;

    REAM_INLINE static real load(const void* from) {
        return {lanes::load<P>(from), lanes::load<P>(static_cast<const scalar*>(from) + width_of<P>)};
    }
    REAM_INLINE static void store(void* to, const real& x) {
        lanes::store(to, x.low);
        lanes::store(static_cast<scalar*>(to) + width_of<P>, x.high);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

#endif
