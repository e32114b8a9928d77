cmake_minimum_required(VERSION 3.25)
project(circa VERSION 0.1.0 LANGUAGES C CXX)

option(CIRCA_TESTS "Build the C++ tests" OFF)
option(CIRCA_BENCH "Build the native benchmark driver" OFF)
option(CIRCA_PYTHON "Build the Python module" OFF)
option(CIRCA_INSTALL "Install libcirca, its headers and its package files" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

circa_layer(base PRIVATE circa_cctz PkgConfig::hwloc PUBLIC fmt::fmt)
circa_layer(kernels PUBLIC circa_base PRIVATE PkgConfig::hwy PkgConfig::hwy_sort)
circa_layer(stats PUBLIC circa_base PRIVATE Boost::headers)
circa_layer(storage PUBLIC circa_kernels TBB::tbb PRIVATE PkgConfig::xxhash PkgConfig::lz4
  PkgConfig::utf8proc)
circa_layer(synopses PUBLIC circa_storage circa_stats PRIVATE PkgConfig::xxhash)
circa_layer(sim PUBLIC circa_kernels PRIVATE PkgConfig::toml)
circa_layer(expression PUBLIC circa_base TBB::tbb PRIVATE PkgConfig::utf8proc PkgConfig::re2)
circa_layer(planner PUBLIC circa_expression circa_sim circa_synopses PRIVATE circa_pg_query PkgConfig::utf8proc)
circa_layer(runtime PUBLIC circa_planner circa_storage circa_stats PRIVATE PkgConfig::xxhash)
circa_layer(capi PUBLIC circa_runtime)
target_compile_definitions(circa_capi PRIVATE CIRCA_VERSION="${PROJECT_VERSION}")
include(cmake/library.cmake)

# Sweeps are a library of their own, so that the rest needs no OpenMP.
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND OR CIRCA_PYTHON)
  circa_layer(sweep PUBLIC circa_runtime PRIVATE OpenMP::OpenMP_CXX PkgConfig::xxhash)
  add_library(circa::sweep ALIAS circa_sweep)
  set_target_properties(circa_sweep PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

circa_embed(circa_sim sim/profiles)

# Highway 1.0.3 reaches vector popcount only on request. One list of targets serves every kernel.
target_compile_definitions(circa_kernels PRIVATE HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

add_library(circa INTERFACE)
target_include_directories(circa INTERFACE include)
target_compile_features(circa INTERFACE cxx_std_20)
target_link_libraries(circa INTERFACE $<LINK_ONLY:circa_capi>)
# A host gets libcirca. The programs and modules of this project carry the engine in them.
if(PROJECT_IS_TOP_LEVEL OR CIRCA_PYTHON)
  add_library(circa::circa ALIAS circa)
else()
  add_library(circa::circa ALIAS circa_shared)
endif()

if(CIRCA_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(CIRCA_BENCH)
  add_subdirectory(bench)
endif()
if(CIRCA_PYTHON)
  add_subdirectory(python)
endif()
