# Gives TARGET every .cpp file under the current folder, but for subfolders with a CMakeLists.txt of their own.
# With CONVRIG_UNITY each folder is one translation unit, which is what keeps a first build and clang-tidy quick; so
# file-local names must be unique within a folder.
function(convrig_folder_sources target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  file(GLOB_RECURSE lists RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
  list(REMOVE_ITEM lists CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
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
endfunction()
