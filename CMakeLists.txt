# For FetchContent and add_subdirectory, which get the target ream::ream. Meson installs and tests ream.
cmake_minimum_required(VERSION 3.18...3.25)

file(STRINGS include/ream/version.hpp lines REGEX "^#define REAM_VERSION_")
string(REGEX MATCHALL "[0-9]+" parts "${lines}")
list(JOIN parts . version)
project(ream VERSION ${version} LANGUAGES CXX)

option(REAM_OPENMP "Spread tiles over cores, if OpenMP is found" ON)
option(REAM_LAPACK "Use BLAS and LAPACK for large matrices, if they are found" ON)
option(REAM_ZLIB "Read compressed .npz files, if zlib is found" ON)
option(REAM_XBYAK "Compile stages to x86-64 code, if Xbyak is found" ON)

add_library(ream INTERFACE)
add_library(ream::ream ALIAS ream)
include(cmake/ream-target.cmake)
ream_describe_target(ream "${CMAKE_CURRENT_SOURCE_DIR}/include")
