#include "cli/grid_options.h"

namespace convrig::cli {

void declare_sizes(Options& options, const std::string& name, std::vector<int64_t>& sizes, const std::string& help) {
  const auto add = [name, &sizes](const std::string& text) {
    sizes.push_back(parse_integer(text, name));
    if (sizes.back() < 1) throw Error("{} is {}; it must be at least 1", name, text);
  };
  options.list(name, add, help);
}

void suggest_models(Options& options) {
  for (const zoo::Model& model : zoo::all_models()) options.suggest(std::array{model.name});
}

void declare_grid_options(Options& options, zoo::Grid& grid) {
  const zoo::Input usual;
  declare_sizes(options, "--channels", grid.channels, fmt::format("Input channels (default: {})", usual.channels));
  declare_sizes(options, "--height", grid.heights, fmt::format("Input height (default: {})", usual.height));
  declare_sizes(options, "--width", grid.widths, fmt::format("Input width (default: {})", usual.width));
  options.list(
      "--input-size",
      [&grid](const std::string& text) { grid.image_sizes.push_back(zoo::parse_image_size(text, "--input-size")); },
      "Both at once: 224, or 224x320");
  declare_sizes(options, "--temporal-size", grid.frames,
                fmt::format("Frames of a video model's input (default: {})", usual.frames));
}

}  // namespace convrig::cli
