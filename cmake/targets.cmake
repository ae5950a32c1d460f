# Gives TARGET every .cpp file under the current folder. With CONVRIG_UNITY each subfolder is one translation unit,
# which is what keeps a first build and clang-tidy quick; so file-local names must be unique within a folder.
function(convrig_folder_sources target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  target_sources(${target} PRIVATE ${sources})
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CONVRIG_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# The static library convrig_NAME, made of the current folder. Further arguments are what it may use.
function(convrig_library name)
  add_library(convrig_${name} STATIC)
  convrig_folder_sources(convrig_${name})
  target_include_directories(convrig_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(convrig_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY CONVRIG_LIBRARIES convrig_${name})
endfunction()
