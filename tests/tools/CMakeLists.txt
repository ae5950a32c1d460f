add_executable(dump_reference dump_reference.cpp)
target_link_libraries(dump_reference PRIVATE convrig_check)
target_compile_options(dump_reference PRIVATE -O0)
set_target_properties(dump_reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-tools)
