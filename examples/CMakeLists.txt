add_executable(sensor_example sensor.cc)
target_compile_options(sensor_example PRIVATE ${CIRCA_COMPILE_OPTIONS})
target_link_libraries(sensor_example PRIVATE circa::circa)
add_test(NAME sensor_example COMMAND sensor_example)
