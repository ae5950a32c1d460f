find_package(ZLIB REQUIRED)
find_package(EXPAT REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
# It is a few small files, which are not worth a shared library's time at each start.
find_library(MINIZIP_LIBRARY libminizip.a REQUIRED)

convrig_library(io convrig_support ${MINIZIP_LIBRARY} ZLIB::ZLIB EXPAT::EXPAT PkgConfig::ZSTD)
