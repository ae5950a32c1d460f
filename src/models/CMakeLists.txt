find_package(ZLIB REQUIRED)

convrig_library(models convrig_report convrig_store ZLIB::ZLIB)
# Fingerprints must round alike on every machine, with or without fused multiplies.
target_compile_options(convrig_models PRIVATE -ffp-contract=off -fno-math-errno)

add_subdirectory(normals)
add_dependencies(convrig_models convrig_normals)
