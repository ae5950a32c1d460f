# Not through oneDNN's CMake package, which in Debian demands OpenCL's headers. CMAKE_PREFIX_PATH picks another oneDNN.
find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(ONEDNN_LIBRARY dnnl)
if(NOT ONEDNN_INCLUDE_DIR OR NOT ONEDNN_LIBRARY)
  message(WARNING "oneDNN was not found: building without the onednn back end")
  return()
endif()

convrig_backend(onednn ${ONEDNN_LIBRARY})
target_include_directories(convrig_onednn SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
