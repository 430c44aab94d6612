cmake_minimum_required(VERSION 3.18)
project(app CXX)
add_executable(app main.cpp)

find_package(ream 0.1 REQUIRED)
target_link_libraries(app PRIVATE ream::ream)
