find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Symbols stay in so that a profiler can name the engine's functions.
nanobind_add_module(_core NOSTRIP NB_SUPPRESS_WARNINGS binding/devices.cc
  binding/approximate.cc binding/distributions.cc binding/interrupts.cc binding/module.cc
  binding/placements.cc binding/samplers.cc binding/shards.cc binding/sketches.cc binding/synopses.cc
  binding/host.cc
  binding/quantize.cc binding/queries.cc binding/statistics.cc binding/sweep.cc binding/values.cc)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(_core PRIVATE ${CIRCA_COMPILE_OPTIONS})
target_compile_definitions(_core PRIVATE CIRCA_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE circa::circa circa::sweep)
# Other engines in the process carry their own copies of some of our libraries.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION circa COMPONENT python)
endif()
