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

// Exports a symbol even under -fvisibility=hidden, so that all the shared libraries of a program use one definition.
#define REAM_EXPORT __attribute__((visibility("default")))

// Marks a function whose static or thread_local variable all shared libraries must share. The function is always
// inlined, so they share the variable but no code.
#define REAM_SHARED_STATE REAM_EXPORT inline __attribute__((always_inline))

// Unrolls the next loop. -O2 keeps short fixed loops rolled, which would leave their accumulators in memory.
#if defined(__CUDACC__)
#define REAM_UNROLL
#else
#define REAM_UNROLL _Pragma("GCC unroll 96")
#endif

// Marks an out-of-line kernel with deeply nested loops. GCC normally allocates registers loop by loop, and then spills
// inside the innermost loop. This makes it treat the function as one region.
#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__CUDACC__) && defined(__OPTIMIZE__)
#define REAM_LOOP_NEST __attribute__((noinline, optimize("ira-region=one")))
#else
#define REAM_LOOP_NEST __attribute__((noinline)) REAM_PORTABLE
#endif

// These enclose the code that rewrites graphs or compiles stages. That code is long and runs briefly, and GCC builds it
// in half the time at -O1.
#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__CUDACC__) && defined(__OPTIMIZE__)
#define REAM_BEGIN_QUICK_BUILD _Pragma("GCC push_options") _Pragma("GCC optimize(\"O1\")")
#define REAM_END_QUICK_BUILD _Pragma("GCC pop_options")
#else
#define REAM_BEGIN_QUICK_BUILD
#define REAM_END_QUICK_BUILD
#endif
