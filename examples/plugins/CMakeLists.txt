# A plug-in's own project. It needs only an installed convrig.
cmake_minimum_required(VERSION 3.18)
project(direct_cpu LANGUAGES C)

find_package(convrig 0.1 REQUIRED)

add_library(direct_cpu MODULE direct_cpu.c)
set_target_properties(direct_cpu PROPERTIES PREFIX "")
target_compile_options(direct_cpu PRIVATE -O2)
target_link_libraries(direct_cpu PRIVATE convrig::plugin)
