find_package(OpenMP REQUIRED COMPONENTS CXX)

# OpenMP, because oneDNN uses it: a second pool's threads would compete with the first's, which spin when idle.
convrig_library(check convrig_core)
target_link_libraries(convrig_check PRIVATE OpenMP::OpenMP_CXX)
# No loop here looks at floating-point exceptions or errno, and saying so lets them vectorise.
target_compile_options(convrig_check PRIVATE -O3 -ffp-contract=fast -fno-trapping-math -fno-math-errno)
