add_library(paths_probe MODULE paths_probe.cpp)
target_link_libraries(paths_probe PRIVATE convrig_support)
set_target_properties(paths_probe PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-plugins)
