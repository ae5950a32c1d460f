convrig_library(devices convrig_check convrig_process ${CMAKE_DL_LIBS})
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(convrig_devices PRIVATE OpenMP::OpenMP_CXX)
target_compile_options(convrig_devices PRIVATE -O3 -ffp-contract=fast)

if(CONVRIG_CUDA)
  add_subdirectory(cuda)
endif()
