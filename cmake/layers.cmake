# Contraction into fused multiply-adds would make answers depend on the instruction set.
set(CIRCA_COMPILE_OPTIONS -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
  -fno-math-errno -fno-semantic-interposition)

# Makes the library circa_<folder> from the sources in that folder. The other arguments are those of
# target_link_libraries. CIRCA_LAYERS lists the folders so far.
function(circa_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cc)
  add_library(circa_${folder} STATIC ${sources})
  target_include_directories(circa_${folder} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(circa_${folder} PRIVATE ${CIRCA_COMPILE_OPTIONS})
  target_link_libraries(circa_${folder} ${ARGN})
  set(CIRCA_LAYERS ${CIRCA_LAYERS} ${folder} PARENT_SCOPE)
endfunction()

# Lets the target include "<folder>.inc", which has {"name", "text"}, for each name.toml in the folder.
function(circa_embed target folder)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM LAST_ONLY name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"toml(${text})toml\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${folder}.inc CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
