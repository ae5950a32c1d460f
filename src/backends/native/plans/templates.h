#pragma once

#include <string_view>

// The texts of the files in kernels/.
namespace convrig::native::templates {

extern const std::string_view kPrimitives, kElements, kSplitSum;
extern const std::string_view kDepthwiseWindow, kDepthwiseData, kDepthwiseWeight;
extern const std::string_view kTile, kMatrixWalk, kMatrixData, kMatrixWeight;

}  // namespace convrig::native::templates
