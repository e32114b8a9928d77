# The build type Sanitize, for Clang: one build serves `./dev sanitize` and `./dev fuzz`.
# docs/testing.md describes both.

# Python loads the sanitizers' runtime before the module, so it has to be the shared one.
set(CMAKE_CXX_FLAGS_SANITIZE "-O1 -gline-tables-only -fno-omit-frame-pointer \
-fsanitize=address,undefined -shared-libasan -D_GLIBCXX_ASSERTIONS")
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(CREATE_LINK ${runtime} ${PROJECT_BINARY_DIR}/libclang_rt.asan.so SYMBOLIC)
cmake_path(GET runtime PARENT_PATH CMAKE_BUILD_RPATH)
set_property(TARGET circa_shared PROPERTY BUILD_RPATH ${CMAKE_BUILD_RPATH})

# Parsing these again for each file would take half of the build's time.
set(CIRCA_COMMON_HEADERS <algorithm> <array> <atomic> <chrono> <cmath> <deque> <filesystem>
  <functional> <map> <memory> <mutex> <numeric> <optional> <span> <string> <unordered_map>
  <variant> <vector> <fmt/format.h>)
foreach(layer stats storage synopses sim expression planner runtime sweep)
  target_precompile_headers(circa_${layer} PRIVATE ${CIRCA_COMMON_HEADERS})
endforeach()

# What guides libFuzzer. Tracing comparisons is too slow for the layers that loop over rows.
foreach(layer synopses planner)
  target_compile_options(circa_${layer} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
foreach(layer base stats storage expression runtime)
  target_compile_options(circa_${layer} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
endforeach()
