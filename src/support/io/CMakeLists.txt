find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

convrig_library(io convrig_support ZLIB::ZLIB PkgConfig::ZSTD)
