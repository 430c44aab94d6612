// The lane type `pack`: one SIMD register, built on the vector extensions of GCC and Clang.
// nvcc refuses such vectors in its device pass, so there the type is only declared.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "../base/element.hpp"
#include "scalar.hpp"

#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define REAM_REGISTER_BYTES 64
#elif defined(__AVX2__)
#define REAM_REGISTER_BYTES 32
#else
#define REAM_REGISTER_BYTES 16
#endif

namespace ream::inline REAM_TARGET::detail::lanes {

inline constexpr int register_bytes = REAM_REGISTER_BYTES;

/// How many lanes of T a register holds. Narrow integers count as 32 bits wide.
template <class T>
inline constexpr int native_width = register_bytes / (sizeof(real_t<T>) > 4 ? 8 : 4);

template <class T, int N>
struct pack;

#ifndef __CUDA_ARCH__

template <class T, int N>
struct vector_type {
    using type [[gnu::vector_size(N * sizeof(T))]] = T;
};
template <class T, int N>
using vector = typename vector_type<T, N>::type;

/// A mask: each lane is all ones or all zeros, and the lanes fill one register.
template <int N>
struct pack<bool, N> {
    using bits = signed_integer<register_bytes / N>;
    vector<bits, N> v;

    pack() = default;
    REAM_INLINE explicit pack(bool x) : v(vector<bits, N>{} - static_cast<bits>(x)) {}

    /// From the result of a vector comparison.
    template <class Comparison>
    REAM_INLINE static pack of(Comparison c) {
        auto lanes = __builtin_convertvector(c, vector<bits, N>);
#if defined(__x86_64__) && !defined(__SSE4_2__) && !defined(__clang__) && !defined(__CUDACC__)
        // GCC 12 would merge masks into comparisons of 64-bit integers, which SSE2 lacks, and then crash.
        __asm__("" : "+x"(lanes));
#endif
        pack result;
        result.v = lanes;
        return result;
    }

    friend REAM_INLINE pack operator&&(pack a, pack b) { return of(a.v & b.v); }
    friend REAM_INLINE pack operator||(pack a, pack b) { return of(a.v | b.v); }
    friend REAM_INLINE pack operator!(pack a) { return of(~a.v); }
    friend REAM_INLINE pack operator==(pack a, pack b) { return of(~(a.v ^ b.v)); }
    friend REAM_INLINE pack operator!=(pack a, pack b) { return of(a.v ^ b.v); }
    friend REAM_INLINE pack operator<(pack a, pack b) { return !a && b; }
    friend REAM_INLINE pack operator>(pack a, pack b) { return b < a; }
    friend REAM_INLINE pack operator<=(pack a, pack b) { return !a || b; }
    friend REAM_INLINE pack operator>=(pack a, pack b) { return b <= a; }
    friend REAM_INLINE pack operator+(pack a, pack b) { return a || b; }
    friend REAM_INLINE pack rounded_product(pack a, pack b) { return a && b; }
    friend REAM_INLINE pack select(pack m, pack a, pack b) { return (m && a) || (!m && b); }
    friend REAM_INLINE bool all(pack m) { return !any(!m); }

    friend REAM_INLINE bool any(pack m) {
#if REAM_REGISTER_BYTES == 64
        return __builtin_ia32_cvtd2mask512(__builtin_bit_cast(vector<int, 16>, m.v)) != 0;
#elif REAM_REGISTER_BYTES == 32
        return __builtin_ia32_movmskps256(__builtin_bit_cast(vector<float, 8>, m.v)) != 0;
#else
        const auto halves = __builtin_bit_cast(vector<std::int64_t, 2>, m.v);
        return (halves[0] | halves[1]) != 0;
#endif
    }
};

template <class T, int N>
struct pack {
    using mask = pack<bool, N>;
    using bits = vector<signed_integer<sizeof(T)>, N>;
    vector<T, N> v;

    pack() = default;
    // Puts x in every lane. Subtracting zero, unlike adding it, keeps the sign of -0.
    template <plain U>
    REAM_INLINE pack(U x) : v(static_cast<T>(x) - vector<T, N>{}) {}

    REAM_INLINE static pack of(const vector<T, N>& lanes) {
        pack result;
        result.v = lanes;
        return result;
    }
    [[nodiscard]] REAM_INLINE bits to_bits() const { return __builtin_bit_cast(bits, v); }
    REAM_INLINE static pack from_bits(bits b) { return of(__builtin_bit_cast(vector<T, N>, b)); }

    /// Lane k of the result is lane I[k] of the concatenation of a and b.
    template <int... I>
    REAM_INLINE static pack shuffled(pack a, pack b) {
#ifdef __clang__
        return of(__builtin_shufflevector(a.v, b.v, I...));
#else
        return of(__builtin_shuffle(a.v, b.v, bits{I...}));
#endif
    }

    friend REAM_INLINE pack operator+(pack a, pack b) { return of(a.v + b.v); }
    friend REAM_INLINE pack operator-(pack a, pack b) { return of(a.v - b.v); }
    friend REAM_INLINE pack operator*(pack a, pack b) { return of(a.v * b.v); }
    friend REAM_INLINE pack operator/(pack a, pack b) { return of(a.v / b.v); }
    friend REAM_INLINE pack operator-(pack a) { return of(-a.v); }
    friend REAM_INLINE pack multiply_add(pack a, pack b, pack c) { return of(a.v * b.v + c.v); }
    REAM_INLINE pack& operator+=(pack b) { return *this = *this + b; }
    REAM_INLINE pack& operator-=(pack b) { return *this = *this - b; }
    REAM_INLINE pack& operator*=(pack b) { return *this = *this * b; }

    friend REAM_INLINE mask operator==(pack a, pack b) { return mask::of(a.v == b.v); }
    friend REAM_INLINE mask operator!=(pack a, pack b) { return mask::of(a.v != b.v); }
    friend REAM_INLINE mask operator<(pack a, pack b) { return mask::of(a.v < b.v); }
    friend REAM_INLINE mask operator<=(pack a, pack b) { return mask::of(a.v <= b.v); }
    friend REAM_INLINE mask operator>(pack a, pack b) { return b < a; }
    friend REAM_INLINE mask operator>=(pack a, pack b) { return b <= a; }

    friend REAM_INLINE pack select(mask m, pack a, pack b) {
#if defined(__x86_64__) && !defined(__SSE4_2__)
        // Before SSE4 there is no blend and no comparison of 64-bit integers, and GCC 12 can crash on nested
        // conditionals.
        const bits chosen = __builtin_convertvector(m.v, bits);
        return from_bits((chosen & a.to_bits()) | (~chosen & b.to_bits()));
#else
        return of(__builtin_convertvector(m.v, bits) ? a.v : b.v);
#endif
    }
};

/// The empty assembly hides the product from the compiler, which so cannot fuse it into a later addition.
template <class T, int N>
REAM_INLINE pack<T, N> rounded_product(pack<T, N> a, pack<T, N> b) {
    auto product = a.v * b.v;
    if constexpr (plain_real<T>) {
#if defined(__x86_64__)
        if constexpr (sizeof product >= 16) {
            __asm__("" : "+v"(product));
        } else {
            __asm__("" : "+m"(product));
        }
#elif defined(__aarch64__)
        __asm__("" : "+w"(product));
#else
        __asm__("" : "+m"(product));
#endif
    }
    return pack<T, N>::of(product);
}

/// Returns x, and makes the compiler keep it in a register. When tuning for some processors, GCC would otherwise load
/// it again for every use.
template <class T, int N>
REAM_INLINE pack<T, N> held(const pack<T, N>& x) {
#if defined(__x86_64__) && !defined(__clang__)
    if constexpr (plain_real<T> && sizeof x == register_bytes) {
        auto lanes = x.v;
        __asm__("" : "+v"(lanes));
        return pack<T, N>::of(lanes);
    }
#endif
    return x;
}

template <class U, class T, int N>
REAM_INLINE pack<U, N> convert(const pack<T, N>& x) {
    if constexpr (std::is_same_v<U, T>) {
        return x;
    } else if constexpr (std::is_same_v<U, bool>) {
        return x != pack<T, N>(0);
    } else if constexpr (std::is_same_v<T, bool>) {
        return select(x, pack<U, N>(1), pack<U, N>(0));
    } else {
        return pack<U, N>::of(__builtin_convertvector(x.v, vector<U, N>));
    }
}

template <plain_real T, int N>
REAM_INLINE pack<T, N> copy_sign(pack<T, N> magnitude, pack<T, N> sign) {
    const auto sign_bit = pack<T, N>(-0.0).to_bits();
    return pack<T, N>::from_bits((magnitude.to_bits() & ~sign_bit) | (sign.to_bits() & sign_bit));
}

template <class T, int N>
REAM_INLINE pack<T, N> abs(pack<T, N> x) {
    if constexpr (plain_real<T>) {
        return pack<T, N>::from_bits(x.to_bits() & ~pack<T, N>(-0.0).to_bits());
    } else if constexpr (std::is_signed_v<T>) {
        return select(x < 0, -x, x);
    } else {
        return x;
    }
}

template <plain_real T, int N>
REAM_INLINE pack<T, N> binade(pack<T, N> x) {
    return pack<T, N>::from_bits(x.to_bits() & pack<T, N>(infinity<T>).to_bits());
}

#endif

#ifndef __CUDA_ARCH__

template <class T, int N>
struct lane_traits<pack<T, N>> {
    using scalar = T;
    using element = T;
    using real = pack<T, N>;
    static constexpr int width = N;
    static constexpr bool is_complex = false;
    template <class U>
    using with = pack<U, N>;

    REAM_INLINE static real load(const void* from) {
        if constexpr (std::is_same_v<T, bool>) {
            return convert<bool>(lane_traits<pack<std::int8_t, N>>::load(from));
        } else {
            vector<T, N> lanes;
            __builtin_memcpy(&lanes, from, sizeof lanes);
            return real::of(lanes);
        }
    }

    REAM_INLINE static void store(void* to, const real& x) {
        if constexpr (std::is_same_v<T, bool> && register_bytes == 32 && (N == 4 || N == 8)) {
#if REAM_REGISTER_BYTES == 32
            // AVX2 has no instruction that narrows lanes to bytes. So their sign bits are collected, and a
            // multiplication spreads them out, one to a byte.
            const auto signs = static_cast<std::uint64_t>(
                N == 4 ? __builtin_ia32_movmskpd256(__builtin_bit_cast(vector<double, 4>, x.v))
                       : __builtin_ia32_movmskps256(__builtin_bit_cast(vector<float, 8>, x.v)));
            const auto spread = [](std::uint64_t four) { return four * 0x00204081 & 0x01010101; };
            const std::uint64_t bytes = N == 4 ? spread(signs) : spread(signs & 15) | spread(signs >> 4) << 32;
            __builtin_memcpy(to, &bytes, N);
#endif
        } else if constexpr (std::is_same_v<T, bool>) {
            lane_traits<pack<std::int8_t, N>>::store(to, convert<std::int8_t>(x));
        } else {
            const auto lanes = x.v;
            __builtin_memcpy(to, &lanes, sizeof lanes);
        }
    }
};

#endif

}  // namespace ream::inline REAM_TARGET::detail::lanes
