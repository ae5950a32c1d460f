# For a build that pip started. pip can neither install Debian's packages nor show a warning, so say what is missing
# before the first search fails, and let a part that is otherwise optional be an error.

execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/apt-install.sh --list build page OUTPUT_VARIABLE missing
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(missing)
  message(NOTICE "If this build fails, run: sudo apt-get install ${missing}")
endif()

function(convrig_require_whole_build)
  if(NOT TARGET convrig_onednn OR NOT CONVRIG_CHART_JS)
    message(FATAL_ERROR "A wheel needs oneDNN and Chart.js (Debian's libdnnl-dev and libjs-chart.js)")
  endif()
endfunction()
cmake_language(DEFER CALL convrig_require_whole_build)
