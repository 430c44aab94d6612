// The target: the instruction set and the optional libraries that a file is compiled for.
//
// A linker keeps one copy of each inline function, from whichever file comes first. So ream's code lives in the inline
// namespace REAM_TARGET, whose name has a bit for each feature. Public types stay outside it, so that files with
// different targets can exchange them, and their functions are marked REAM_PER_TARGET instead.
#pragma once

// REAM_BIT gives 1 for a macro that is defined as 1, and otherwise 0. Only the value 1 pastes to a macro that expands
// to a comma, which shifts the arguments so that the second is 1.
#define REAM_BIT(macro) REAM_BIT_OF(macro)
#define REAM_BIT_OF(value) REAM_SECOND(REAM_EXTRA_ARGUMENT_IF_##value 1, 0, )
#define REAM_EXTRA_ARGUMENT_IF_1 ,
#define REAM_SECOND(...) REAM_SECOND_OF(__VA_ARGS__)
#define REAM_SECOND_OF(first, second, ...) second

#define REAM_JOIN(...) REAM_JOIN_OF(__VA_ARGS__)
#define REAM_JOIN_OF(a, b, c, d, e) a##b##c##d##e
#define REAM_QUOTE(name) REAM_QUOTE_OF(name)
#define REAM_QUOTE_OF(name) #name

// Packs four features into one hexadecimal digit. That keeps the name short, since it appears in compilers' messages.
#define REAM_DIGIT(a, b, c, d) REAM_JOIN(REAM_HEX_, REAM_BIT(a), REAM_BIT(b), REAM_BIT(c), REAM_BIT(d))
#define REAM_HEX_0000 0
#define REAM_HEX_0001 1
#define REAM_HEX_0010 2
#define REAM_HEX_0011 3
#define REAM_HEX_0100 4
#define REAM_HEX_0101 5
#define REAM_HEX_0110 6
#define REAM_HEX_0111 7
#define REAM_HEX_1000 8
#define REAM_HEX_1001 9
#define REAM_HEX_1010 a
#define REAM_HEX_1011 b
#define REAM_HEX_1100 c
#define REAM_HEX_1101 d
#define REAM_HEX_1110 e
#define REAM_HEX_1111 f

// The extensions that a compiler may use in ordinary code.
// clang-format off
#ifdef __aarch64__
#define REAM_INSTRUCTION_DIGITS REAM_JOIN(, , , \
    REAM_DIGIT(__ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_COMPLEX, __ARM_FEATURE_DOTPROD), \
    REAM_DIGIT(__ARM_FEATURE_ATOMICS, __ARM_FEATURE_RCPC, __ARM_FEATURE_SHA3, __ARM_FEATURE_CSSC))
#else
#define REAM_INSTRUCTION_DIGITS REAM_JOIN( \
    REAM_DIGIT(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__), \
    REAM_DIGIT(__AVX__, __AVX2__, __FMA__, __F16C__), \
    REAM_DIGIT(__POPCNT__, __LZCNT__, __BMI__, __BMI2__), \
    REAM_DIGIT(__AVX512F__, __AVX512VL__, __AVX512DQ__, __AVX512BW__), REAM_JOIN(, \
    REAM_DIGIT(__AVX512CD__, __AVX512VBMI__, __AVX512VBMI2__, __AVX512VNNI__), \
    REAM_DIGIT(__AVX512BITALG__, __AVX512VPOPCNTDQ__, __AVX512FP16__, __GFNI__), \
    REAM_DIGIT(__MOVBE__, __AVXVNNI__, __AVX10_2__, __APX_F__), \
    REAM_DIGIT(__SSE4A__, __FMA4__, __XOP__, __TBM__)))
#endif
// clang-format on

// The user's macros may be defined as anything, but REAM_BIT needs them as 1.
#ifdef REAM_HAS_LAPACK
#define REAM_WITH_LAPACK 1
#endif
#ifdef REAM_HAS_ZLIB
#define REAM_WITH_ZLIB 1
#endif
#ifdef _OPENMP
#define REAM_WITH_OPENMP 1
#endif
// Compiled stages need Xbyak, AVX2 with FMA or AVX-512, and the System V calling convention.
#if defined(REAM_HAS_XBYAK) && defined(__x86_64__) && defined(__linux__) && defined(__AVX2__) && defined(__FMA__) && \
    !defined(__CUDACC__)
#define REAM_WITH_COMPILER 1
#endif
#define REAM_LIBRARY_DIGIT REAM_DIGIT(REAM_WITH_COMPILER, REAM_WITH_LAPACK, REAM_WITH_ZLIB, REAM_WITH_OPENMP)

#define REAM_TARGET REAM_JOIN(target_, REAM_INSTRUCTION_DIGITS, _, REAM_LIBRARY_DIGIT, )
#define REAM_PER_TARGET __attribute__((abi_tag(REAM_QUOTE(REAM_TARGET))))

// An installed package defines REAM_PREBUILT, and also REAM_PREBUILT_FOR_ followed by the target of its library. A file
// with another target cannot use that library.
#if REAM_BIT(REAM_JOIN(REAM_PREBUILT_FOR_, REAM_TARGET, , , )) && !defined(REAM_BUILDS_LIBRARY)
#define REAM_WITH_PREBUILT 1
#elif defined(REAM_PREBUILT) && !defined(REAM_BUILDS_LIBRARY) && !defined(__CUDACC__)
#pragma message( \
    "ream: the prebuilt library has another -march or other options than this file, which builds without it")
#endif

namespace ream::inline REAM_TARGET::detail {
/// The type of a dummy template parameter. It makes a function a template only so that the prebuilt library can hold
/// its one instantiation.
enum class prebuildable : bool {};
}  // namespace ream::inline REAM_TARGET::detail

// nvcc mistakes the ABI tag of a member template for a repeated tag, and warns.
#ifdef __NVCC__
#pragma nv_diag_suppress 2648
#endif
