# lib/convrig/normals.so, which python/models/normals.py loads into a Python that has no sanitiser's runtime.
add_library(convrig_normals MODULE)
convrig_folder_sources(convrig_normals)
set_target_properties(convrig_normals PROPERTIES PREFIX "" OUTPUT_NAME normals)
# It must round as NumPy does, without fused multiplies, and is of use only with its loops vectorised.
target_compile_options(convrig_normals PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-sanitize=all)
target_link_options(convrig_normals PRIVATE -fno-sanitize=all LINKER:--as-needed)
