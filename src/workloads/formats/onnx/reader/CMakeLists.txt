# A program of its own: loading protobuf and ONNX takes longer than most of convrig's commands do, and ONNX's shape
# inference can crash on a damaged model.
find_package(Protobuf REQUIRED)
find_library(ONNX_LIBRARY onnx REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)

add_library(convrig_onnx_reader STATIC)
convrig_folder_sources(convrig_onnx_reader)
get_target_property(sources convrig_onnx_reader SOURCES)
list(REMOVE_ITEM sources main.cpp ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
set_target_properties(convrig_onnx_reader PROPERTIES SOURCES "${sources}")
target_compile_definitions(convrig_onnx_reader PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx)
# The time goes to the libraries, and optimising what their headers bring would double the time to compile.
target_compile_options(convrig_onnx_reader PUBLIC -O0)
target_link_libraries(convrig_onnx_reader PUBLIC convrig_core ${ONNX_LIBRARY} ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)

add_executable(convrig-onnx main.cpp)
target_link_libraries(convrig-onnx PRIVATE convrig_onnx_reader convrig_process)
set_target_properties(convrig-onnx PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
if(NOT CONVRIG_FUZZ)
  add_dependencies(convrig_formats convrig-onnx)
endif()
