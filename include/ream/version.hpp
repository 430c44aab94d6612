// The version of ream, and the language that it needs.
#pragma once

#if __cplusplus < 202002L
#error "ream needs C++20: compile with -std=c++20, or set cpp_std=c++20 in Meson"
#endif

#define REAM_VERSION_MAJOR 0
#define REAM_VERSION_MINOR 1
#define REAM_VERSION_PATCH 0

/// One number that grows with each release: 1.2.3 is 10203.
#define REAM_VERSION (REAM_VERSION_MAJOR * 10000 + REAM_VERSION_MINOR * 100 + REAM_VERSION_PATCH)
