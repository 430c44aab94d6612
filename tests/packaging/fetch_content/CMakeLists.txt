cmake_minimum_required(VERSION 3.18)
project(app CXX)
add_executable(app main.cpp)

include(FetchContent)
FetchContent_Declare(ream GIT_REPOSITORY ${REAM_URL} GIT_TAG main)
FetchContent_MakeAvailable(ream)
target_link_libraries(app PRIVATE ream::ream)
target_compile_options(app PRIVATE -march=native)

if(WITH_EXTRAS)
  add_executable(controller controller.cpp)
  ream_export_header(controller whiten.hpp whiten.cpp)

  add_executable(on_library on_library.cpp)
  target_compile_options(on_library PRIVATE -march=native)
  target_link_libraries(on_library PRIVATE ream::prebuilt)
endif()
