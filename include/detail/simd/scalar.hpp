// The interface of lane types, and its simplest form: a plain scalar, for one matrix on the host or in a CUDA thread.
// Kernels are written over a lane type V, which is a scalar, a pack (pack.hpp), a traced number (traced.hpp), or a
// complex of any of those (complex.hpp). Comparisons give a `mask_of<V>`, and kernels `select` by it.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "../base/config.hpp"
#include "../base/library_functions.hpp"
#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct lane_traits {
    using scalar = V;   // one real number of one lane
    using element = V;  // what memory holds for one lane
    using real = V;
    static constexpr int width = 1;
    static constexpr bool is_complex = false;
    template <class U>
    using with = U;

    REAM_INLINE static V load(const void* from) { return *static_cast<const V*>(from); }
    REAM_INLINE static void store(void* to, V x) { *static_cast<V*>(to) = x; }
};

template <class V>
using scalar_of = typename lane_traits<V>::scalar;
template <class V>
using real_of = typename lane_traits<V>::real;
template <class V>
using mask_of = typename lane_traits<V>::template with<bool>;
template <class V>
inline constexpr int width_of = lane_traits<V>::width;
template <class V>
inline constexpr bool is_complex_lane = lane_traits<V>::is_complex;

/// The width that marks the lanes of traced.hpp, which stand for any number of items.
inline constexpr int traced_width = 0;
template <class V>
inline constexpr bool is_traced = width_of<V> == traced_width;

template <class V>
REAM_INLINE V load(const void* from) {
    return lane_traits<V>::load(from);
}
template <class V>
REAM_INLINE void store(void* to, const V& x) {
    lane_traits<V>::store(to, x);
}

/// Returns x. For a pack, it also keeps x in a register (see pack.hpp).
template <class V>
REAM_INLINE V held(V x) {
    return x;
}

// Variables rather than calls, because device code may not call std::numeric_limits.
template <class V>
inline constexpr scalar_of<V> epsilon = std::numeric_limits<scalar_of<V>>::epsilon();
/// Rounded to the nearest power of two.
template <class V>
inline constexpr scalar_of<V> fourth_root_of_epsilon = sizeof(scalar_of<V>) == 4 ? 0x1p-6F : 0x1p-13F;
template <class V>
inline constexpr scalar_of<V> smallest_normal = std::numeric_limits<scalar_of<V>>::min();
template <class V>
inline constexpr scalar_of<V> largest = std::numeric_limits<scalar_of<V>>::max();
template <class V>
inline constexpr scalar_of<V> infinity = std::numeric_limits<scalar_of<V>>::infinity();
template <class V>
inline constexpr scalar_of<V> not_a_number = std::numeric_limits<scalar_of<V>>::quiet_NaN();

template <class T>
concept plain = std::is_arithmetic_v<T>;
template <class T>
concept plain_real = std::is_floating_point_v<T>;

template <plain T>
REAM_INLINE T select(bool take_first, T a, T b) {
    return take_first ? a : b;
}
// A kernel that can be traced may ask `any` and `all` only about a rare repair, because the usual program leaves that
// branch out. A loop that runs until their answer changes must be written with `iterate`.
REAM_INLINE bool any(bool mask) { return mask; }
REAM_INLINE bool all(bool mask) { return mask; }

/// As `any`, for a test that only skips work which would change no lane. Compiled code has no branch, and does that
/// work.
template <class Mask>
REAM_INLINE bool may_need(Mask mask) {
    return any(mask);
}

/// Converts each lane to the element type U.
template <class U, plain T>
REAM_INLINE U convert(T x) {
    return static_cast<U>(x);
}

/// a b, rounded: the compiler may not fuse it into a later addition.
template <plain T>
REAM_INLINE T rounded_product(T a, T b) {
    if constexpr (std::is_same_v<T, bool>) {
        return a && b;
    } else if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(a * b);
    } else {
#if defined(__CUDA_ARCH__)
        return static_cast<T>(sizeof(T) == 4 ? __fmul_rn(a, b) : __dmul_rn(a, b));
#else
        T product = a * b;
#if defined(__x86_64__)
        __asm__("" : "+x"(product));
#else
        __asm__("" : "+m"(product));
#endif
        return product;
#endif
    }
}

/// a b + c, fused where the processor can.
template <plain T>
REAM_INLINE T multiply_add(T a, T b, T c) {
    return static_cast<T>(a * b + c);
}

template <plain T>
REAM_INLINE T abs(T x) {
    if constexpr (plain_real<T>) {
        return std::fabs(x);
    } else if constexpr (std::is_signed_v<T>) {
        return static_cast<T>(x < 0 ? -x : x);
    } else {
        return x;
    }
}

/// The largest power of two that is at most |x|, for a normal x; zero below that, and infinity for a non-finite x.
template <plain_real T>
REAM_INLINE T binade(T x) {
    using bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const T exponent_mask = infinity<T>;
    bits pattern = 0, mask = 0;
    __builtin_memcpy(&pattern, &x, sizeof x);
    __builtin_memcpy(&mask, &exponent_mask, sizeof x);
    pattern &= mask;
    __builtin_memcpy(&x, &pattern, sizeof x);
    return x;
}

template <plain_real T>
REAM_INLINE T copy_sign(T magnitude, T sign) {
    return std::copysign(magnitude, sign);
}

#define REAM_USE_STANDARD(name) using std::name;
REAM_VECTOR_FUNCTIONS_OF_ONE(REAM_USE_STANDARD)
#undef REAM_USE_STANDARD
using std::atan2, std::fmod, std::pow, std::sqrt;

template <plain_real T>
REAM_INLINE T hypot(T a, T b) {
#ifdef __CUDA_ARCH__
    // CUDA's hypot may round up, which turns the largest double into infinity.
    return sizeof(T) == 8 ? std::fmin(std::hypot(a, b), std::fabs(a) + std::fabs(b)) : std::hypot(a, b);
#else
    return std::hypot(a, b);
#endif
}

template <plain_real T>
REAM_INLINE T lgamma(T x) {
#if defined(__GLIBC__) && !defined(__CUDA_ARCH__)
    // std::lgamma leaves the sign of Γ in a global variable, for which threads would race.
    int sign = 0;
    return static_cast<T>(sizeof(T) == 4 ? ::lgammaf_r(static_cast<float>(x), &sign) : ::lgamma_r(x, &sign));
#else
    // CUDA's lgammaf loses digits between -11 and -2.
    return static_cast<T>(std::lgamma(static_cast<double>(x)));
#endif
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
