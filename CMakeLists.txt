cmake_minimum_required(VERSION 3.25)
if(SKBUILD)
  include(cmake/pip.cmake)
endif()

file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(convrig VERSION ${version} LANGUAGES C CXX)

option(CONVRIG_TESTS "Build the tests" OFF)
option(CONVRIG_WERROR "Treat warnings as errors" OFF)
option(CONVRIG_UNITY "Compile each folder as one unit: a faster first build, slower rebuilds" ON)

include(cmake/settings.cmake)
include(cmake/targets.cmake)
include(cmake/cuda.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

foreach(layer support core workloads results backends runtime harness models api cli)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(python)

include(cmake/install.cmake)
include(cmake/deb.cmake)

add_subdirectory(bench)
add_subdirectory(fuzz)

if(CONVRIG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
