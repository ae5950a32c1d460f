#include "cli/source_options.h"

#include "cli/format_options.h"
#include "cli/grid_options.h"
#include "support/process/python.h"

namespace convrig::cli {
namespace {

void declare_selection(Options& options, api::Sources& sources) {
  options.heading("Selection");
  options.integer(
      "--start", 1, [&sources](int64_t first) { sources.read.start = first; },
      "The first command, row or operation, from 1");
  options.integer(
      "--end", 1, [&sources](int64_t last) { sources.read.end = last; }, "The last command, row or operation");
  constexpr const char* kOnlyFlags[] = {"--fwd-only", "--bwd-data-only", "--bwd-weight-only"};
  for (const Direction dir : kDirections) {
    options.flag(
        kOnlyFlags[static_cast<size_t>(dir)], [&sources, dir] { sources.read.only.push_back(dir); },
        fmt::format("Keep the {} problems", name(dir)));
  }
  options.list(
      "--dir",
      [&sources](const std::string& dir) {
        sources.selection.directions.push_back(parse_named<Direction>(dir, "--dir"));
      },
      "Take each layer in each of these directions: fwd, bwd_data, bwd_weight");
  options.suggest(kNames<Direction>);
  options.flag("--training", sources.selection.training, "Take each layer in all three directions");
  declare_sizes(options, "--batch-size", sources.selection.batch_sizes, "Replace the batch size");
  options.list(
      "--dtype,--precision",
      [&sources](const std::string& text) { sources.selection.dtypes.push_back(parse_dtype(text, "--dtype")); },
      "Replace the dtype: " + join(kNames<Dtype>, ", "));
  options.suggest(kNames<Dtype>);
  options.list(
      "--layout",
      [&sources](const std::string& text) { sources.selection.layouts.push_back(parse_layout(text, "--layout")); },
      "Replace the layout: " + join(kNames<Layout>, ", "));
  options.suggest(kNames<Layout>);
  options.integer(
      "--top", 1, [&sources](int64_t top) { sources.selection.top = top; },
      "Keep the N problems that took longest, or else have the most arithmetic");
  options.value(
      "--shard", "I/N", [&sources](const std::string& text) { sources.selection.shard = parse_shard(text); },
      "Take part I of N, balanced by cost");
}

}  // namespace

void declare_source_options(Options& options, api::Sources& sources) {
  const auto add_source = [&sources](const std::string& source) { sources.named.push_back(source); };
  options.heading("Sources");
  options.each("SOURCE", "", add_source, "A file, a folder, - for stdin, a quoted command line or a model's name");
  suggest_models(options);
  options.each("--input,--csv-file", "FILE", add_source, "Another way to name a file");
  options.each(
      "--cmd", "COMMAND", [&sources](const std::string& command) { sources.commands.push_back(command); },
      "A command line of MIOpenDriver, ckProfiler or benchdnn, or a problem in JSON");
  options.integer(
      "--random", 1, [&sources](int64_t count) { sources.random_count = count; },
      "N valid but awkward problems, to hunt for bugs");
  options.integer(
      "--seed", 0, [&sources](int64_t seed) { sources.seed = seed; }, "Which random problems (default: 1)");
  declare_read_options(options, sources.read);
  options.text("--python", "PATH", sources.python, process::kPythonHelp);
  options.heading("A built-in model's input");
  declare_grid_options(options, sources.grid);
  declare_selection(options, sources);
}

}  // namespace convrig::cli
