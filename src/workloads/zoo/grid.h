#pragma once

#include "workloads/zoo/zoo.h"

namespace convrig::zoo {

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const ImageSize&) const = default;
};

/// Reads "224" or "224x320". Throws an Error that names `what`.
ImageSize parse_image_size(std::string_view text, std::string_view what);

/// Lists of sizes, of which every combination is an input. An empty list stands for the default.
struct Grid {
  std::vector<int64_t> batches;
  std::vector<int64_t> channels;
  std::vector<int64_t> frames;
  std::vector<int64_t> heights;
  std::vector<int64_t> widths;
  std::vector<ImageSize> image_sizes;  ///< These replace the heights and widths.

  bool empty() const { return *this == Grid{}; }
  /// Each distinct input once. Unless `is_video`, only the first number of frames is used.
  std::vector<Input> inputs(bool is_video) const;
  bool operator==(const Grid&) const = default;
};

/// "resnet18 at 4x3x224x224".
std::string describe_run(std::string_view model, const std::vector<int64_t>& input_shape);

}  // namespace convrig::zoo
