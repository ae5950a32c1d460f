add_executable(convrig-nvrtc main.cpp ../compiler.cpp)
target_link_libraries(convrig-nvrtc PRIVATE convrig_process ${CMAKE_DL_LIBS})
target_include_directories(convrig-nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(convrig-nvrtc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
