# What `cmake --install` copies, beside the Python files. `--component header` gives a plug-in's author the header alone.

install(FILES ${PROJECT_SOURCE_DIR}/include/convrig/plugin.h DESTINATION include/convrig COMPONENT header)
install(TARGETS convrig DESTINATION bin)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ DESTINATION lib/convrig FILES_MATCHING PATTERN "*.so")
