cmake_minimum_required(VERSION 3.25)
project(cpp_host LANGUAGES CXX)

find_package(circa 0.1 REQUIRED)
find_package(Threads REQUIRED)
add_executable(cpp_host host.cc)
target_link_libraries(cpp_host PRIVATE circa::circa Threads::Threads)
