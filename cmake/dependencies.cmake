find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)

# These two ship neither a CMake package nor a pkg-config file.
find_library(CIRCA_CCTZ_LIBRARY cctz REQUIRED)
add_library(circa_cctz INTERFACE)
target_link_libraries(circa_cctz INTERFACE ${CIRCA_CCTZ_LIBRARY})

find_library(CIRCA_PG_QUERY_LIBRARY pg_query REQUIRED)
add_library(circa_pg_query INTERFACE)
target_link_libraries(circa_pg_query INTERFACE ${CIRCA_PG_QUERY_LIBRARY} PkgConfig::protobuf_c)
