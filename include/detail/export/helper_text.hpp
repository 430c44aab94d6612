// The fixed parts of an exported header: its helpers for arithmetic on numbers and on vectors. `header_text.hpp`
// replaces the words that start with a dollar sign:
// - `$name` is the function's name, `$number` its real type, and `$bits` the integer type of the same size;
// - `$exponent` is the mask of that type's exponent bits;
// - `$f`, `$x86` and `$arm` are the type's suffixes in <math.h> and in those processors' intrinsics;
// - `$using` and `$lanewise` declare the library functions that the programs call, for numbers and for vectors.
#pragma once

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail::exporting {

inline constexpr const char* opening_text = R"(#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "$name detects failures by NaN and infinity: compile it without -ffast-math or -ffinite-math-only"
#endif

#ifdef __CUDACC__
#define EXPORTED_INLINE __host__ __device__ inline
#define EXPORTED_USUAL
#define EXPORTED_RARE __noinline__
#elif defined(__GNUC__)
#define EXPORTED_INLINE inline
#define EXPORTED_USUAL __attribute__((always_inline))
#define EXPORTED_RARE __attribute__((noinline, cold))
#else
#define EXPORTED_INLINE inline
#define EXPORTED_USUAL
#define EXPORTED_RARE
#endif

#if defined(__GNUC__) && !defined(__CUDACC__) && defined(__aarch64__)
#include <arm_neon.h>
#define EXPORTED_VECTOR_BYTES 16
#elif defined(__GNUC__) && !defined(__CUDACC__) && defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
#define EXPORTED_VECTOR_BYTES 32
#elif defined(__GNUC__) && !defined(__CUDACC__) && defined(__SSE2__)
#include <emmintrin.h>
#define EXPORTED_VECTOR_BYTES 16
#endif

// The code says itself which products join their sums.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=off")
#endif

namespace $name_detail {

using number = $number;
using bits = $bits;
template <class real>
using mask = decltype(real{} < real{});

template <class real>
EXPORTED_INLINE real all(number x) { return x - real{}; }
EXPORTED_INLINE bool any(bool set) { return set; }
EXPORTED_INLINE bool overlap(const number* a, size_t a_count, const number* b, size_t b_count) {
    const uintptr_t reach = reinterpret_cast<uintptr_t>(a + a_count) - reinterpret_cast<uintptr_t>(b);
    return reach > 0 && reach < (a_count + b_count) * sizeof(number);
}
// What has failed may hold NaN in place of an integer.
EXPORTED_INLINE int as_integer(number x) { return x > -1e9 && x < 1e9 ? static_cast<int>(x) : -1; }

EXPORTED_INLINE number fma$f(number a, number b, number c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(FP_FAST_FMA) || defined(__CUDA_ARCH__)
    return ::fma$f(a, b, c);
#else
    return a * b + c;
#endif
}

// The power of two at or below |x|.
EXPORTED_INLINE number binade(number x) {
    bits pattern = 0;
    memcpy(&pattern, &x, sizeof x);
    pattern &= $exponent;
    memcpy(&x, &pattern, sizeof x);
    return x;
}

using ::copysign$f;
using ::fabs$f;
using ::sqrt$f;
$using
#ifdef EXPORTED_VECTOR_BYTES
typedef number pack __attribute__((vector_size(EXPORTED_VECTOR_BYTES)));
typedef bits pack_bits __attribute__((vector_size(EXPORTED_VECTOR_BYTES)));
constexpr size_t lanes = sizeof(pack) / sizeof(number);

inline bool any(mask<pack> set) {
    bits found = 0;
    for (size_t l = 0; l < lanes; ++l) found |= set[l];
    return found != 0;
}
inline pack_bits bits_of(pack x) { return reinterpret_cast<pack_bits>(x); }
inline pack from_bits(pack_bits x) { return reinterpret_cast<pack>(x); }
inline pack_bits sign_of(pack x) { return bits_of(x) & bits_of(-pack{}); }
inline pack fabs$f(pack x) { return from_bits(bits_of(x) ^ sign_of(x)); }
inline pack copysign$f(pack x, pack sign) { return from_bits(bits_of(fabs$f(x)) | sign_of(sign)); }
inline pack binade(pack x) { return from_bits(bits_of(x) & $exponent); }
#if defined(__aarch64__)
inline pack sqrt$f(pack x) { return vsqrtq_$arm(x); }
inline pack fma$f(pack a, pack b, pack c) { return vfmaq_$arm(c, a, b); }
#elif EXPORTED_VECTOR_BYTES == 32
inline pack sqrt$f(pack x) { return _mm256_sqrt_$x86(x); }
inline pack fma$f(pack a, pack b, pack c) { return _mm256_fmadd_$x86(a, b, c); }
#else
inline pack sqrt$f(pack x) { return _mm_sqrt_$x86(x); }
inline pack fma$f(pack a, pack b, pack c) {
    for (size_t l = 0; l < lanes; ++l) c[l] = fma$f(a[l], b[l], c[l]);
    return c;
}
#endif
$lanewise#endif
)";

/// The vector forms of a library function `$function`, of one argument or of two. They call it for each lane.
inline constexpr const char* unary_text = R"(inline pack $function(pack x) {
    for (size_t l = 0; l < lanes; ++l) x[l] = $function(x[l]);
    return x;
}
)";
inline constexpr const char* binary_text = R"(inline pack $function(pack x, pack y) {
    for (size_t l = 0; l < lanes; ++l) x[l] = $function(x[l], y[l]);
    return x;
}
)";

inline constexpr const char* closing_text = R"(
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC pop_options
#endif
#undef EXPORTED_INLINE
#undef EXPORTED_USUAL
#undef EXPORTED_RARE
#undef EXPORTED_VECTOR_BYTES
)";

}  // namespace ream::inline REAM_TARGET::detail::exporting
