find_path(RAPIDJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)

convrig_library(core fmt::fmt)
target_include_directories(convrig_core SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_compile_definitions(convrig_core PUBLIC CONVRIG_VERSION="${PROJECT_VERSION}")
# RapidJSON 1.1's iterators have comparisons that Clang, and so clang-tidy, finds ambiguous in C++20.
target_compile_options(convrig_core PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-Wno-ambiguous-reversed-operator>)
