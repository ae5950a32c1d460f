add_library(convrig_cuda MODULE kernels.cu ops.cpp device.cpp timer.cpp)
set_target_properties(convrig_cuda PROPERTIES PREFIX "" OUTPUT_NAME cuda UNITY_BUILD ${CONVRIG_UNITY})
target_link_libraries(convrig_cuda PRIVATE convrig_check CUDA::cudart_static)
