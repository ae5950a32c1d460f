# Only the headers: NVRTC and the driver are loaded when convrig runs.
convrig_backend(native convrig_native_plans convrig_process)
target_include_directories(convrig_native SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
add_subdirectory(compiler_program)
