#pragma once

// The page's files, embedded by the build.
namespace convrig::report::assets {

extern const char* const kHtml;
extern const char* const kStyle;
extern const char* const kChartLibrary;  ///< Empty if the build found none.
extern const char* const kScript;

}  // namespace convrig::report::assets
