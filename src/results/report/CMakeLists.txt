convrig_library(report convrig_compare convrig_formats)

# The page's files and the distribution's Chart.js become strings in the program.
find_file(CONVRIG_CHART_JS NAMES chart.min.js chart.umd.min.js PATHS /usr/share/javascript/chart.js
          DOC "Chart.js 3 or 4, minified, for the plots of the HTML page")
if(CONVRIG_CHART_JS)
  file(READ ${CONVRIG_CHART_JS} chart_js)
else()
  message(WARNING "Chart.js was not found (libjs-chart.js, or -DCONVRIG_CHART_JS=FILE): the HTML page will have no plots")
endif()
foreach(file page.html page.css plots.js page.js)
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ page/${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
endforeach()
configure_file(page/assets.cpp.in assets.cpp @ONLY)
target_sources(convrig_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
