// Square roots and transcendental functions of packs: glibc's libmvec on x86-64, the standard functions elsewhere.
#pragma once

#include <cmath>

#include "log_gamma.hpp"
#include "pack.hpp"

#ifndef __CUDA_ARCH__

namespace ream::inline REAM_TARGET::detail::lanes {

template <plain_real T, int N>
REAM_INLINE pack<T, N> sqrt(pack<T, N> x) {
    // Assembly, because the builtins differ by compiler and std::sqrt's errno keeps a loop from vectorising.
    auto lanes = x.v;
#if defined(__x86_64__) && defined(__AVX__)
    constexpr bool in_register = sizeof lanes >= 16;
    if constexpr (in_register && sizeof(T) == 4) __asm__("vsqrtps %0, %0" : "+v"(lanes));
    if constexpr (in_register && sizeof(T) == 8) __asm__("vsqrtpd %0, %0" : "+v"(lanes));
#elif defined(__x86_64__)
    constexpr bool in_register = sizeof lanes == 16;
    if constexpr (in_register && sizeof(T) == 4) __asm__("sqrtps %0, %0" : "+x"(lanes));
    if constexpr (in_register && sizeof(T) == 8) __asm__("sqrtpd %0, %0" : "+x"(lanes));
#elif defined(__aarch64__)
    constexpr bool in_register = sizeof lanes == 16;
    if constexpr (in_register && sizeof(T) == 4) __asm__("fsqrt %0.4s, %0.4s" : "+w"(lanes));
    if constexpr (in_register && sizeof(T) == 8) __asm__("fsqrt %0.2d, %0.2d" : "+w"(lanes));
#else
    constexpr bool in_register = false;
#endif
    if constexpr (!in_register) {
        for (int i = 0; i < N; ++i) lanes[i] = std::sqrt(lanes[i]);
    }
    return pack<T, N>::of(lanes);
}

// Only AMD has SSE4A, and its divider is faster than refining an estimate (measured on Zen 5).
#if defined(__AVX512F__) && !defined(__SSE4A__)
/// 1 / √x to 14 bits.
template <plain_real T, int N>
requires(sizeof(T) * N == 64) REAM_INLINE pack<T, N> estimate_inverse_sqrt(pack<T, N> x) {
    auto lanes = x.v;
    if constexpr (sizeof(T) == 4) __asm__("vrsqrt14ps %0, %0" : "+v"(lanes));
    if constexpr (sizeof(T) == 8) __asm__("vrsqrt14pd %0, %0" : "+v"(lanes));
    return pack<T, N>::of(lanes);
}

/// a b + c with one rounding, at any level of optimisation.
template <plain_real T, int N>
requires(sizeof(T) * N == 64) REAM_INLINE pack<T, N> fused(pack<T, N> a, pack<T, N> b, pack<T, N> c) {
    auto lanes = c.v;
    if constexpr (sizeof(T) == 4) __asm__("vfmadd231ps %2, %1, %0" : "+v"(lanes) : "v"(a.v), "v"(b.v));
    if constexpr (sizeof(T) == 8) __asm__("vfmadd231pd %2, %1, %0" : "+v"(lanes) : "v"(a.v), "v"(b.v));
    return pack<T, N>::of(lanes);
}
#endif

template <class T>
using native_vector = vector<T, native_width<T>>;

/// Repeats the lanes of x to fill a whole register. Packs of every width then call the same function, and get the same
/// bits.
template <class T, int N>
REAM_INLINE native_vector<T> widened(pack<T, N> x) {
    if constexpr (N == native_width<T>) {
        return x.v;
    } else {
        native_vector<T> lanes{};
        for (int i = 0; i < native_width<T>; ++i) lanes[i] = x.v[i % N];
        return lanes;
    }
}

template <class T, int N>
REAM_INLINE pack<T, N> narrowed(native_vector<T> lanes) {
    return load<pack<T, N>>(&lanes);
}

#define REAM_LANE_BY_LANE(name)                                                                \
    template <class Vector, class... Others>                                                   \
    REAM_PORTABLE Vector register_##name(Vector x, Others... others) {                         \
        for (unsigned i = 0; i < sizeof x / sizeof x[0]; ++i) x[i] = name(x[i], others[i]...); \
        return x;                                                                              \
    }

#if defined(__x86_64__) && defined(__GLIBC__) && (__GLIBC__ * 100 + __GLIBC_MINOR__ >= 235)

#if REAM_REGISTER_BYTES == 64
#define REAM_FLOAT_SYMBOL "_ZGVeN16"
#define REAM_DOUBLE_SYMBOL "_ZGVeN8"
#elif REAM_REGISTER_BYTES == 32
#define REAM_FLOAT_SYMBOL "_ZGVdN8"
#define REAM_DOUBLE_SYMBOL "_ZGVdN4"
#else
#define REAM_FLOAT_SYMBOL "_ZGVbN4"
#define REAM_DOUBLE_SYMBOL "_ZGVbN2"
#endif

// libm's linker script brings in libmvec, so declaring its symbols is enough.
#define REAM_REGISTER_FUNCTION(name, arity, parameters)                                                      \
    [[gnu::const]] REAM_PORTABLE native_vector<float> register_##name(parameters(float)) noexcept __asm__(   \
        REAM_FLOAT_SYMBOL arity "_" #name "f");                                                              \
    [[gnu::const]] REAM_PORTABLE native_vector<double> register_##name(parameters(double)) noexcept __asm__( \
        REAM_DOUBLE_SYMBOL arity "_" #name);

#else

#define REAM_REGISTER_FUNCTION(name, arity, parameters) REAM_LANE_BY_LANE(name)

#endif

#define REAM_ONE_REGISTER(T) native_vector<T>
#define REAM_TWO_REGISTERS(T) native_vector<T>, native_vector<T>
#define REAM_OF_ONE(name) REAM_REGISTER_FUNCTION(name, "v", REAM_ONE_REGISTER)
#define REAM_OF_TWO(name) REAM_REGISTER_FUNCTION(name, "vv", REAM_TWO_REGISTERS)
#define REAM_PACK_FUNCTION(name)                                                \
    template <plain_real T, int N, class... Others>                             \
    REAM_INLINE pack<T, N> name(pack<T, N> x, Others... others) {               \
        return narrowed<T, N>(register_##name(widened(x), widened(others)...)); \
    }

REAM_VECTOR_FUNCTIONS_OF_ONE(REAM_OF_ONE)
REAM_VECTOR_FUNCTIONS_OF_TWO(REAM_OF_TWO)

/// Positive floats use log_gamma.hpp. Doubles are left to libm, as are negative arguments, whose reflection formula
/// cancels near the zeros of log |Γ|. It is never inlined, so that all callers get the same bits.
template <class Vector>
[[gnu::noinline]] REAM_PORTABLE Vector register_lgamma(Vector x) {
    using T = std::remove_cvref_t<decltype(x[0])>;
    constexpr int width = sizeof x / sizeof(T);
    using V = pack<T, width>;
    typename V::mask is_done(false);
    T found[width] = {};
    if constexpr (std::is_same_v<T, float>) {
        is_done = V::of(x) > V(0) && V::of(x) < V(infinity<T>);
        store(found, select(is_done, V::of(x), V(1)));
        REAM_UNROLL for (int i = 0; i < width; i += width / 2)
            store(found + i, convert<T>(log_gamma_of_positive(convert<double>(load<pack<T, width / 2>>(found + i)))));
        if (all(is_done)) return load<V>(found).v;
    }
    for (int i = 0; i < width; ++i) x[i] = is_done.v[i] != 0 ? found[i] : lgamma(x[i]);
    return x;
}

/// While x / y is below 1 / ε, rounding it gives the truncated quotient or the next whole number, and an FMA then gives
/// the exact remainder. Other cases go to libm.
template <class Vector>
REAM_PORTABLE Vector register_fmod(Vector x, Vector y) {
    using T = std::remove_cvref_t<decltype(x[0])>;
    constexpr int width = sizeof x / sizeof(T);
#ifdef __FP_FAST_FMA
    using V = pack<T, width>;
    const V a = abs(V::of(x)), b = abs(V::of(y)), ratio = a / b, all_whole(1 / epsilon<T>);
    if (all(ratio < all_whole && b < V(infinity<T>))) {
        const V quotient = (ratio + all_whole) - all_whole;
        V rest = a;
        for (int i = 0; i < width; ++i) rest.v[i] = std::fma(-quotient.v[i], b.v[i], a.v[i]);
        return copy_sign(select(rest < V(0), rest + b, rest), V::of(x)).v;
    }
#endif
    for (int i = 0; i < width; ++i) x[i] = fmod(x[i], y[i]);
    return x;
}

REAM_LIBRARY_FUNCTIONS(REAM_PACK_FUNCTION)

#undef REAM_OF_ONE
#undef REAM_OF_TWO
#undef REAM_LANE_BY_LANE
#undef REAM_PACK_FUNCTION
#undef REAM_REGISTER_FUNCTION
#undef REAM_ONE_REGISTER
#undef REAM_TWO_REGISTERS
#undef REAM_FLOAT_SYMBOL
#undef REAM_DOUBLE_SYMBOL

}  // namespace ream::inline REAM_TARGET::detail::lanes

#endif
