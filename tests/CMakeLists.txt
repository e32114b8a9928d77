find_package(GTest REQUIRED)

# One program for each folder of C++ tests, which links the layer of the same name.
foreach(layer base kernels stats storage synopses sim expression planner runtime sweep capi)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(sources AND TARGET circa_${layer})
    add_executable(${layer}_test ${sources})
    target_compile_options(${layer}_test PRIVATE ${CIRCA_COMPILE_OPTIONS} -O1)
    target_link_libraries(${layer}_test PRIVATE circa_${layer} GTest::gmock GTest::gtest_main)
    add_test(NAME ${layer} COMMAND ${layer}_test)
  endif()
endforeach()
target_sources(runtime_test PRIVATE storage/arrow_source.cc)
target_sources(capi_test PRIVATE storage/arrow_source.cc)
add_subdirectory(fuzz)

# An approximate value must not compile where a precise one is needed, unless it is endorsed.
set(compile_flows ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
  ${CMAKE_CURRENT_SOURCE_DIR}/sim/flows/flows.cc)
add_test(NAME endorsed_flows COMMAND ${compile_flows})
set(leak 0)
foreach(sink value condition index stream)
  math(EXPR leak "${leak} + 1")
  add_test(NAME leak_into_${sink} COMMAND ${compile_flows} -DLEAK=${leak})
  set_tests_properties(leak_into_${sink} PROPERTIES
    PASS_REGULAR_EXPRESSION "flows.cc:[0-9:]+ error:")
endforeach()
