# libcirca: the shared library that hosts link, with the C and the C++ API.
add_library(circa_shared SHARED)
foreach(layer IN LISTS CIRCA_LAYERS)
  target_sources(circa_shared PRIVATE $<TARGET_OBJECTS:circa_${layer}>)
endforeach()
set(exports ${CMAKE_CURRENT_LIST_DIR}/libcirca.map)
set_target_properties(circa_shared PROPERTIES OUTPUT_NAME circa EXPORT_NAME circa
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINKER_LANGUAGE CXX LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(circa_shared PRIVATE circa_capi) # for the libraries that the layers need
target_link_options(circa_shared PRIVATE LINKER:--version-script=${exports}
  LINKER:-Bsymbolic-functions LINKER:--no-undefined)
target_include_directories(circa_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# A host that is all C has no C++ compiler to ask for C++20.
target_compile_features(circa_shared INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)

if(NOT CIRCA_INSTALL)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/circa)

install(TARGETS circa_shared EXPORT circa LIBRARY COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/circa TYPE INCLUDE COMPONENT library)

# No public header needs another library, so the exported target is the whole package.
install(EXPORT circa NAMESPACE circa:: FILE circa-targets.cmake DESTINATION ${package}
  COMPONENT library)
file(CONFIGURE OUTPUT circa-config.cmake @ONLY
  CONTENT "include(\"\${CMAKE_CURRENT_LIST_DIR}/circa-targets.cmake\")\n")
write_basic_package_version_file(circa-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/circa-config.cmake
  ${PROJECT_BINARY_DIR}/circa-config-version.cmake DESTINATION ${package} COMPONENT library)

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/circa.pc.in circa.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/circa.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
  COMPONENT library)
