find_package(CLI11 REQUIRED)

add_executable(convrig)
convrig_folder_sources(convrig)
# CLI11 is slow to compile and to optimise, so its one user stays out of the folder's unit, and unoptimised.
set_source_files_properties(options.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
target_link_libraries(convrig PRIVATE CLI11::CLI11)

# Deferred until every folder has added its library.
function(convrig_link_all_libraries)
  get_property(libraries GLOBAL PROPERTY CONVRIG_LIBRARIES)
  target_link_libraries(convrig PRIVATE ${libraries})
endfunction()
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL convrig_link_all_libraries)
