convrig_library(formats convrig_core convrig_io convrig_process)

add_subdirectory(onnx/reader)
