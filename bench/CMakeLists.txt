find_package(benchmark REQUIRED)

add_executable(circa_bench native/calls.cc native/driver.cc native/feeding.cc native/orders.cc)
target_include_directories(circa_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(circa_bench PRIVATE ${CIRCA_COMPILE_OPTIONS})
target_link_libraries(circa_bench PRIVATE circa::circa benchmark::benchmark)

add_executable(circa_bench_devices native/devices.cc)
target_compile_options(circa_bench_devices PRIVATE ${CIRCA_COMPILE_OPTIONS})
target_link_libraries(circa_bench_devices PRIVATE circa_sim benchmark::benchmark)

add_executable(circa_bench_folder native/folder.cc)
target_compile_options(circa_bench_folder PRIVATE ${CIRCA_COMPILE_OPTIONS})
target_link_libraries(circa_bench_folder PRIVATE circa::circa)

add_dependencies(circa_bench circa_bench_devices circa_bench_folder)
