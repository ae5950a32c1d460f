# Only the headers: the library is chosen and loaded when convrig runs.
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT CUDNN_INCLUDE_DIR)
  message(WARNING "cuDNN 9's headers were not found (set CUDNN_INCLUDE_DIR): building without the cudnn back end")
  return()
endif()

convrig_backend(cudnn CUDA::cudart_static)
target_sources(convrig_cudnn PRIVATE integer_result.cu)
target_include_directories(convrig_cudnn SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
