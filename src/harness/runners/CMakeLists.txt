convrig_library(runners convrig_formats convrig_loader convrig_trial)
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(convrig_runners PRIVATE OpenMP::OpenMP_CXX)
