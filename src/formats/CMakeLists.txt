find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

convrig_library(formats convrig_core convrig_process ZLIB::ZLIB PkgConfig::ZSTD)
