# `make fuzz` configures a build of its own, with Clang and the sanitizers.
if(CONVRIG_FUZZ)
  add_executable(fuzz_formats formats.cpp)
  target_link_libraries(fuzz_formats PRIVATE convrig_formats)
  target_link_options(fuzz_formats PRIVATE -fsanitize=fuzzer)

  add_executable(fuzz_onnx onnx.cpp)
  target_link_libraries(fuzz_onnx PRIVATE convrig_onnx_reader)
  target_link_options(fuzz_onnx PRIVATE -fsanitize=fuzzer)
endif()
