# What `cmake --install` copies, beside the Python files. The program finds everything relative to itself, so the
# folders under the prefix are fixed, and the prefix may be moved.
#   --component header    only what a plug-in's author needs
#   --component bundled   afterwards: the libraries that a plain machine lacks (bundle.cmake)

include(CMakePackageConfigHelpers)

# Every module, and every program that the build puts beside them, under FOLDER.
function(convrig_install_modules folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(place ${target} RUNTIME_OUTPUT_DIRECTORY)
    if(type STREQUAL "MODULE_LIBRARY")
      get_target_property(place ${target} LIBRARY_OUTPUT_DIRECTORY)
    endif()
    if(place STREQUAL CMAKE_LIBRARY_OUTPUT_DIRECTORY)
      install(TARGETS ${target} DESTINATION lib/convrig)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    convrig_install_modules(${child})
  endforeach()
endfunction()

install(TARGETS convrig DESTINATION bin)
convrig_install_modules(${PROJECT_SOURCE_DIR})

set(described ${PROJECT_BINARY_DIR}/described)
add_custom_command(
  OUTPUT ${described}/man/man1/convrig.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${described}
  COMMAND convrig describe -o ${described}
  DEPENDS convrig
  COMMENT "Writing the man pages and the shells' completions"
  VERBATIM)
add_custom_target(man_pages ALL DEPENDS ${described}/man/man1/convrig.1)
install(DIRECTORY ${described}/ DESTINATION share)

install(DIRECTORY docs examples include DESTINATION share/doc/convrig)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/convrig)

add_library(convrig_plugin INTERFACE)
set_target_properties(convrig_plugin PROPERTIES EXPORT_NAME plugin)
install(TARGETS convrig_plugin EXPORT convrig INCLUDES DESTINATION include)
install(FILES include/convrig/plugin.h DESTINATION include/convrig COMPONENT header)
install(EXPORT convrig NAMESPACE convrig:: FILE convrig-config.cmake DESTINATION share/cmake/convrig COMPONENT header)
# The plug-in interface only grows, so a later convrig serves whoever asks for an earlier one.
write_basic_package_version_file(convrig-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/convrig-config-version.cmake DESTINATION share/cmake/convrig COMPONENT header)

install(SCRIPT cmake/bundle.cmake COMPONENT bundled EXCLUDE_FROM_ALL)
