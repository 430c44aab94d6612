// The version of ream, and a check that the compiler is in C++20 mode.
#pragma once

#if __cplusplus < 202002L
#error "ream needs C++20: compile with -std=c++20, or set cpp_std=c++20 in Meson"
#endif

/// The first number of the version: 1 in 1.2.3.
/// @ingroup version
#define REAM_VERSION_MAJOR 0
/// The second number of the version: 2 in 1.2.3.
/// @ingroup version
#define REAM_VERSION_MINOR 2
/// The third number of the version: 3 in 1.2.3.
/// @ingroup version
#define REAM_VERSION_PATCH 0

/// The version as one number that grows with each release: 1.2.3 is 10203.
/// @ingroup version
#define REAM_VERSION (REAM_VERSION_MAJOR * 10000 + REAM_VERSION_MINOR * 100 + REAM_VERSION_PATCH)
