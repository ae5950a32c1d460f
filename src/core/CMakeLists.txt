find_path(RAPIDJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)

convrig_library(core fmt::fmt)
target_include_directories(convrig_core SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_compile_definitions(convrig_core PUBLIC CONVRIG_VERSION="${PROJECT_VERSION}")
# RapidJSON 1.1's iterator class has comparisons that C++20 finds ambiguous; this makes it use pointers.
target_compile_definitions(convrig_core PUBLIC RAPIDJSON_NOMEMBERITERATORCLASS)
