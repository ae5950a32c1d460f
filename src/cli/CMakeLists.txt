find_package(CLI11 REQUIRED)

add_executable(convrig)
convrig_folder_sources(convrig)
# CLI11 is slow to compile and to optimise, so its one user stays out of the folder's unit, and unoptimised.
set_source_files_properties(options.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
target_link_libraries(convrig PRIVATE convrig_api CLI11::CLI11)
# Linux maps a program in blocks of 64 KiB. Fewer are touched if shared templates lie together, and segments are aligned.
target_link_options(convrig PRIVATE LINKER:--sort-section=name LINKER:-z,max-page-size=65536)
