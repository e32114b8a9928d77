# Builds both hosts with Circa as a subproject. Each also builds alone, against an installed Circa.
cmake_minimum_required(VERSION 3.25)
project(hosts LANGUAGES C CXX)

set(CIRCA_GIT_URL "" CACHE STRING "The repository to fetch Circa from")
set(CIRCA_GIT_TAG main CACHE STRING "Its branch, tag or commit")

include(FetchContent)
FetchContent_Declare(circa GIT_REPOSITORY ${CIRCA_GIT_URL} GIT_TAG ${CIRCA_GIT_TAG}
  OVERRIDE_FIND_PACKAGE)
FetchContent_MakeAvailable(circa)

add_subdirectory(c)
add_subdirectory(cpp)
