pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

convrig_library(runners convrig_core convrig_check convrig_devices convrig_formats convrig_measure convrig_process
                PkgConfig::XXHASH)
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(convrig_runners PRIVATE OpenMP::OpenMP_CXX)
