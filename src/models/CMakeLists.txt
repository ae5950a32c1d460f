find_package(ZLIB REQUIRED)

convrig_library(models convrig_report convrig_store ZLIB::ZLIB)
# Generated inputs must round as NumPy's do, which multiplies and adds in separate steps.
target_compile_options(convrig_models PRIVATE -ffp-contract=off -fno-math-errno)
