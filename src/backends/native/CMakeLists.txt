# Chooses tilings and writes the kernels' text. It needs no CUDA, so `convrig kernel` works in every build.
convrig_library(native_plans)

file(GLOB_RECURSE templates CONFIGURE_DEPENDS *.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
foreach(template IN LISTS templates)
  cmake_path(GET template STEM name)
  file(READ ${template} text)
  string(APPEND named_texts "{\"${name}\", R\"cuda(${text})cuda\"},\n")
endforeach()
configure_file(plans/templates.cpp.in templates.cpp @ONLY)
target_sources(convrig_native_plans PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/templates.cpp)
