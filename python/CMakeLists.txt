# Copies this folder to share/convrig/python, where the program looks for it (src/support/process/python.h).
set(destination ${PROJECT_BINARY_DIR}/share/convrig/python)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py *.pyi *.typed *.txt *.json)
list(REMOVE_ITEM files CMakeLists.txt)

# The copy of a file that has since been removed could still be imported.
file(GLOB_RECURSE stale RELATIVE ${destination} ${destination}/*)
foreach(file IN LISTS stale)
  if(NOT file IN_LIST files)
    file(REMOVE ${destination}/${file})
  endif()
endforeach()

set(copies)
foreach(file IN LISTS files)
  add_custom_command(
    OUTPUT ${destination}/${file}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${destination}/${file}
    DEPENDS ${file}
    COMMENT "Copying python/${file}"
    VERBATIM)
  list(APPEND copies ${destination}/${file})
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${file} DESTINATION share/convrig/python/${folder})
endforeach()
add_custom_target(python_files ALL DEPENDS ${copies})
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL add_dependencies convrig python_files)

# So that PYTHONPATH=build/python finds the package convrig, and none of our other files.
file(CREATE_LINK ../share/convrig/python/convrig ${CMAKE_CURRENT_BINARY_DIR}/convrig SYMBOLIC)
