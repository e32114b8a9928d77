find_package(benchmark REQUIRED)

add_executable(circa_bench native/driver.cc native/orders.cc)
target_include_directories(circa_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(circa_bench PRIVATE ${CIRCA_COMPILE_OPTIONS})
target_link_libraries(circa_bench PRIVATE circa::circa benchmark::benchmark)
