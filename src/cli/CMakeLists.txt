find_package(CLI11 REQUIRED)

add_executable(convrig)
convrig_folder_sources(convrig)
# CLI11 is slow to compile and to optimise, so its one user stays out of the folder's unit, and is only made small.
set_source_files_properties(options.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Os)
target_link_libraries(convrig PRIVATE convrig_api CLI11::CLI11)
# This puts the templates that every command uses side by side, so that fewer of the program's pages are loaded.
target_link_options(convrig PRIVATE LINKER:--sort-section=name)
