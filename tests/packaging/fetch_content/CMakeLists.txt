cmake_minimum_required(VERSION 3.18)
project(app CXX)
add_executable(app main.cpp)

include(FetchContent)
FetchContent_Declare(ream GIT_REPOSITORY ${REAM_URL} GIT_TAG main)
FetchContent_MakeAvailable(ream)
target_link_libraries(app PRIVATE ream::ream)
