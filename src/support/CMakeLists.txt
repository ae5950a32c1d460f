find_path(RAPIDJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

convrig_library(support fmt::fmt PkgConfig::XXHASH ${CMAKE_DL_LIBS})
target_include_directories(convrig_support SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_compile_definitions(convrig_support PUBLIC CONVRIG_VERSION="${PROJECT_VERSION}")
# RapidJSON 1.1's iterators have comparisons that Clang, and so clang-tidy, finds ambiguous in C++20.
target_compile_options(convrig_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-Wno-ambiguous-reversed-operator>)
# The parser is 1.5 times as fast when it is inlined. The attribute `flatten` does that too, but compiles for a minute.
set_source_files_properties(record_json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O3)

add_subdirectory(io)
add_subdirectory(process)
if(CONVRIG_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/unit/support/probe probe)
endif()
