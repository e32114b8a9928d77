# Contraction into fused multiply-adds would make answers depend on the instruction set.
set(CIRCA_COMPILE_OPTIONS -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
  -fno-math-errno -fno-semantic-interposition)

# Makes the library circa_<folder> from the sources in that folder. The other arguments are those of
# target_link_libraries.
function(circa_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cc)
  add_library(circa_${folder} STATIC ${sources})
  target_include_directories(circa_${folder} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(circa_${folder} PRIVATE ${CIRCA_COMPILE_OPTIONS})
  target_link_libraries(circa_${folder} ${ARGN})
endfunction()
