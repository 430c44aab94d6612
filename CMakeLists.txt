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
option(REAM_PREBUILT "Build the common kernels once, as the target ream::prebuilt" OFF)
set(REAM_MARCH native CACHE STRING "The instruction set of ream::prebuilt, and of the programs that use it")

add_library(ream INTERFACE)
add_library(ream::ream ALIAS ream)
include(cmake/ream-target.cmake)
ream_describe_target(ream "${CMAKE_CURRENT_SOURCE_DIR}/include")

set_property(GLOBAL PROPERTY REAM_EXPORTER "${CMAKE_CURRENT_SOURCE_DIR}/scripts/ream-export")
include(cmake/ream-export.cmake)

if(REAM_PREBUILT)
  add_library(ream_prebuilt STATIC src/engine.cpp src/float.cpp src/double.cpp)
  add_library(ream::prebuilt ALIAS ream_prebuilt)
  set_target_properties(ream_prebuilt PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(ream_prebuilt PUBLIC ream)
  target_compile_definitions(ream_prebuilt PRIVATE REAM_BUILDS_LIBRARY)
  target_compile_options(ream_prebuilt PRIVATE -march=${REAM_MARCH} -ffunction-sections)

  # It serves the files that have its instruction set and options, which ream's namespace spells.
  get_target_property(defines ream INTERFACE_COMPILE_DEFINITIONS)
  get_target_property(libraries ream INTERFACE_LINK_LIBRARIES)
  if(NOT defines)
    set(defines "")
  endif()
  if("OpenMP::OpenMP_CXX" IN_LIST libraries)
    list(APPEND defines _OPENMP)
  endif()
  list(TRANSFORM defines PREPEND -D)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/target.cpp" "#include <detail/base/target.hpp>\nREAM_TARGET\n")
  execute_process(
    COMMAND "${CMAKE_CXX_COMPILER}" ${flags} -march=${REAM_MARCH} ${defines} "-I${CMAKE_CURRENT_SOURCE_DIR}/include"
            -E -P "${CMAKE_CURRENT_BINARY_DIR}/target.cpp"
    OUTPUT_VARIABLE target)
  string(REGEX MATCH "target_[0-9a-f_]+" target "${target}")
  target_compile_definitions(ream_prebuilt INTERFACE REAM_PREBUILT REAM_PREBUILT_FOR_${target})
endif()
