# Run by `cmake --install --component bundled`, on a finished installation. It copies in the shared libraries that a
# plain Linux lacks, with their licences, and makes every binary look for them relative to itself.
cmake_policy(VERSION 3.25)

set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
cmake_path(ABSOLUTE_PATH prefix NORMALIZE)
set(bundled "${prefix}/lib/convrig/bundled")
find_program(patchelf patchelf REQUIRED)

function(look_in path binary)
  execute_process(COMMAND ${patchelf} --set-rpath ${path} ${binary} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Debian and its kin keep each package's licence in one known place. Elsewhere it cannot be found.
function(copy_licence_of package)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(MAKE_DIRECTORY "${prefix}/share/doc/convrig/licenses")
    file(COPY_FILE /usr/share/doc/${package}/copyright "${prefix}/share/doc/convrig/licenses/${package}")
  else()
    message(WARNING "Add the licence of ${package} before you pass this package on")
  endif()
endfunction()

file(REMOVE_RECURSE "${bundled}")
file(GLOB modules LIST_DIRECTORIES false "${prefix}/lib/convrig/*")
# The C and C++ runtimes and zlib are on every Linux, and a driver or a plug-in may need newer ones than ours.
# Expat is on nearly every one, and Debian 12's would keep the whole package from starting on Ubuntu 22.04's glibc.
file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries
     EXECUTABLES "${prefix}/bin/convrig" MODULES ${modules}
     PRE_EXCLUDE_REGEXES [[^ld-linux]] [[^lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|z|expat)\.so]])

file(MAKE_DIRECTORY "${bundled}")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} "${bundled}/${name}")
  look_in([[$ORIGIN]] "${bundled}/${name}")
  file(REAL_PATH ${library} real)
  execute_process(COMMAND dpkg-query --search ${real} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^:]+):")
    set(name ${CMAKE_MATCH_1})
  endif()
  copy_licence_of(${name})
endforeach()
foreach(compiled_in libcli11-dev libminizip-dev rapidjson-dev libjs-chart.js)
  copy_licence_of(${compiled_in})
endforeach()

look_in([[$ORIGIN/../lib/convrig/bundled]] "${prefix}/bin/convrig")
foreach(module IN LISTS modules)
  look_in([[$ORIGIN/bundled]] ${module})
endforeach()
