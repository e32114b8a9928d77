add_library(fuzz_targets OBJECT files_target.cc sql_targets.cc synopses_target.cc tables.cc
  ../storage/arrow_source.cc ../synopses/examples.cc)
target_compile_options(fuzz_targets PUBLIC ${CIRCA_COMPILE_OPTIONS} -O1)
target_link_libraries(fuzz_targets PUBLIC circa_runtime GTest::gmock)

add_executable(fuzz_test replay_test.cc)
target_compile_definitions(fuzz_test PRIVATE INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
target_link_libraries(fuzz_test PRIVATE fuzz_targets GTest::gtest_main)
add_test(NAME fuzz COMMAND fuzz_test)

if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  add_executable(circa_fuzzer fuzzer.cc)
  target_link_libraries(circa_fuzzer PRIVATE fuzz_targets)
  # The shared runtime has to be the first library, and libFuzzer puts another before it.
  target_link_options(circa_fuzzer PRIVATE -fsanitize=fuzzer -static-libsan)
endif()
