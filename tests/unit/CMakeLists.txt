include(GoogleTest)

add_executable(unit_tests)
convrig_folder_sources(unit_tests)
target_link_libraries(unit_tests PRIVATE convrig_api GTest::gmock GTest::gtest_main rapidcheck)
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(unit_tests PRIVATE TEST_PLUGINS="${PROJECT_BINARY_DIR}/test-plugins")
add_dependencies(unit_tests parallel)
# The code under test is optimised; optimising the tests themselves would take longer than running them.
target_compile_options(unit_tests PRIVATE -O0)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 verbose_progress=0")

# The parts of the native module that need no GPU.
set(module ${PROJECT_SOURCE_DIR}/src/backends/native/module)
target_sources(unit_tests PRIVATE ${module}/code_cache.cpp)
if(CONVRIG_CUDA)
  target_sources(unit_tests PRIVATE ${module}/compiler.cpp ${module}/parallel_compiler.cpp)
  add_dependencies(unit_tests convrig-nvrtc)
  target_include_directories(unit_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(unit_tests PRIVATE HAS_NVRTC_HEADER)
endif()
