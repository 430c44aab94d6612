// Compiler switches that the rest of the library relies on.
#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "ream detects failed matrices by NaN and infinity: compile this file without -ffast-math or -ffinite-math-only"
#endif

// REAM_PORTABLE marks code that runs on the host and in a CUDA thread.
#ifdef __CUDACC__
#define REAM_PORTABLE __host__ __device__
#else
#define REAM_PORTABLE
#endif

#define REAM_INLINE REAM_PORTABLE inline __attribute__((always_inline))

// -O2 keeps short fixed loops rolled, which would leave their accumulators in memory.
#if defined(__CUDACC__)
#define REAM_UNROLL
#else
#define REAM_UNROLL _Pragma("GCC unroll 16")
#endif
