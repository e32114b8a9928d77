set(CIRCA_DUCKDB_SOURCE "" CACHE PATH "DuckDB's source tree. If empty, the build downloads it")

set(source ${CIRCA_DUCKDB_SOURCE})
if(NOT source)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/duckdb)
  set(fetch ${PROJECT_SOURCE_DIR}/tools/fetch_duckdb.py)
  add_custom_command(OUTPUT ${source}/src/include/duckdb_extension.h
    COMMAND ${Python_EXECUTABLE} ${fetch} ${source} DEPENDS ${fetch} VERBATIM)
endif()
add_custom_target(circa_duckdb_header DEPENDS ${source}/src/include/duckdb_extension.h)

add_library(circa_duckdb MODULE arguments.cc chunk_reader.cc chunk_writer.cc copy_function.cc
  duck_types.cc entry.cc info_function.cc instance.cc pushed_load.cc query_function.cc)
add_dependencies(circa_duckdb circa_duckdb_header)
set_target_properties(circa_duckdb PROPERTIES PREFIX "" OUTPUT_NAME circa SUFFIX .duckdb_extension
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(circa_duckdb SYSTEM PRIVATE ${source}/src/include)
target_compile_options(circa_duckdb PRIVATE ${CIRCA_COMPILE_OPTIONS})
# The oldest version of the stable API that has COPY functions.
target_compile_definitions(circa_duckdb PRIVATE DUCKDB_EXTENSION_NAME=circa
  DUCKDB_EXTENSION_API_VERSION_MAJOR=1 DUCKDB_EXTENSION_API_VERSION_MINOR=5
  DUCKDB_EXTENSION_API_VERSION_PATCH=6)
target_link_libraries(circa_duckdb PRIVATE circa_runtime)
# DuckDB and the Python module carry their own copies of some of our libraries.
target_link_options(circa_duckdb PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)

# DuckDB loads only a file that ends with a description of itself.
string(REPLACE x86_64 amd64 processor ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 processor ${processor})
file(GENERATE OUTPUT platform CONTENT linux_${processor})
add_custom_command(TARGET circa_duckdb POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -DEXTENSION=$<TARGET_FILE:circa_duckdb> -DABI_TYPE=C_STRUCT
    -DVERSION_FIELD=v1.5.6 -DEXTENSION_VERSION=v${PROJECT_VERSION}
    -DPLATFORM_FILE=${CMAKE_CURRENT_BINARY_DIR}/platform -DNULL_FILE=${source}/scripts/null.txt
    -P ${source}/scripts/append_metadata.cmake)
