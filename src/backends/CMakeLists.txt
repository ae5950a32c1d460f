# A back end is a module, lib/convrig/NAME.so, made of the current folder. It sees only the public header and support.h.
function(convrig_backend name)
  add_library(convrig_${name} MODULE)
  convrig_folder_sources(convrig_${name})
  set_target_properties(convrig_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_include_directories(convrig_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(convrig_${name} PRIVATE ${CMAKE_DL_LIBS} ${ARGN})
endfunction()

add_subdirectory(onednn)
if(CONVRIG_CUDA)
  add_subdirectory(cudnn)
endif()
