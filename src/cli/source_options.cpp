#include "cli/source_options.h"

#include <algorithm>
#include <filesystem>

#include "cli/format_options.h"
#include "cli/grid_options.h"
#include "models/source.h"
#include "results/store/contents.h"
#include "support/process/python.h"
#include "workloads/capture/model_source.h"
#include "workloads/formats/source.h"
#include "workloads/zoo/random_problems.h"

namespace convrig::cli {
namespace {

bool path_exists(const std::string& source) {
  std::error_code ignored;
  return std::filesystem::exists(source, ignored);
}

// A file or folder of the same name comes first.
const zoo::Model* model_named_by(const std::string& source) {
  return path_exists(source) ? nullptr : zoo::find_model(source);
}

void read_store(const std::string& path, formats::ReadContext& reading) {
  for (Outcome& outcome : store::load(path).outcomes) {
    if (reading.next_item()) reading.add(std::move(outcome.entry));
  }
}

[[noreturn]] void explain_empty_selection(const formats::ReadContext& reading) {
  if (reading.options().start > reading.items()) {
    throw Error("--start is {}, but there are only {} commands, rows or operations", reading.options().start,
                reading.items());
  }
  if (reading.entries_seen() > 0) {
    throw Error("the source has no convolution in that direction; --dir sets the direction instead of filtering");
  }
  throw Error("no convolution could be read");
}

}  // namespace

void SourceOptions::declare(Options& options) {
  const auto add_source = [this](const std::string& source) { sources_.push_back(source); };
  options.heading("Sources");
  options.each("SOURCE", "", add_source, "A file, a folder, - for stdin, a quoted command line or a built-in model");
  suggest_models(options);
  options.each("--input,--csv-file", "FILE", add_source, "Another way to name a file");
  options.each(
      "--cmd", "COMMAND", [this](const std::string& command) { commands_.push_back(command); }, "A command line");
  options.integer(
      "--random", 1, [this](int64_t count) { random_count_ = count; },
      "N valid but awkward problems, to hunt for bugs");
  options.integer(
      "--seed", 0, [this](int64_t seed) { seed_ = seed; }, "Which random problems (default: 1)");
  declare_read_options(options, read_);
  options.text("--python", "PATH", python_, process::kPythonHelp);
  options.heading("A built-in model's input");
  declare_grid_options(options, grid_);
  declare_selection(options);
}

void SourceOptions::declare_selection(Options& options) {
  options.heading("Selection, in this order");
  options.integer(
      "--start", 1, [this](int64_t first) { read_.start = first; }, "The first command, row or operation, from 1");
  options.integer(
      "--end", 1, [this](int64_t last) { read_.end = last; }, "The last one");
  constexpr const char* kOnlyFlags[] = {"--fwd-only", "--bwd-data-only", "--bwd-weight-only"};
  for (const Direction dir : kDirections) {
    options.flag(
        kOnlyFlags[static_cast<size_t>(dir)], [this, dir] { read_.only.push_back(dir); },
        fmt::format("Keep the {} problems", name(dir)));
  }
  options.list(
      "--dir",
      [this](const std::string& dir) { selection_.directions.push_back(parse_named<Direction>(dir, "--dir")); },
      "Each layer in each of these: fwd, bwd_data, bwd_weight");
  options.suggest(kNames<Direction>);
  options.flag("--training", selection_.training, "Each layer in all three directions");
  declare_sizes(options, "--batch-size", selection_.batch_sizes, "Replace the batch size");
  options.list(
      "--dtype,--precision",
      [this](const std::string& text) { selection_.dtypes.push_back(parse_dtype(text, "--dtype")); },
      "Replace the dtype: " + join(kNames<Dtype>, ", "));
  options.suggest(kNames<Dtype>);
  options.list(
      "--layout", [this](const std::string& text) { selection_.layouts.push_back(parse_layout(text, "--layout")); },
      "Replace the layout: " + join(kNames<Layout>, ", "));
  options.suggest(kNames<Layout>);
  options.integer(
      "--top", 1, [this](int64_t top) { selection_.top = top; }, "The N problems that matter most");
  options.value(
      "--shard", "I/N", [this](const std::string& text) { selection_.shard = parse_shard(text); },
      "Part I of N, balanced by cost");
}

void SourceOptions::read_source(const std::string& source, formats::ReadContext& reading) const {
  if (const zoo::Model* model = model_named_by(source)) {
    zoo::Grid grid = grid_;
    // The selection will replace it anyway, but a message should quote a size that was asked for.
    if (!selection_.batch_sizes.empty()) grid.batches = {selection_.batch_sizes.front()};
    return capture::read_model(*model, grid, reading);
  }
  if (zoo::find_model(source) != nullptr) {
    reading.messages().warn(fmt::format("{0} is read as ./{0}, which hides the built-in model", source));
  } else if (!path_exists(source)) {
    if (formats::looks_like_command(source)) return formats::read_text("command", source, reading);
    capture::reject_misspelt_model(source);
  }
  if (store::is_store(source)) return read_store(source, reading);
  if (models::is_sample_source(source, read_)) return models::read_samples(source, python_, reading);
  try {
    formats::read_path(source, reading);
  } catch (const Error& error) {
    if (!source.ends_with(".py") || !path_exists(source)) throw;
    throw Error("{}; to record a program's, run: convrig capture -o work.jsonl -- python {}", error.what(), source);
  }
}

Workload SourceOptions::load(Messages& messages) const {
  if (seed_ && random_count_ == 0) throw Error("--seed chooses the problems of --random N, which is missing");
  if (sources_.empty() && commands_.empty() && random_count_ == 0) {
    throw Error("no source: name a file, a folder, -, a quoted command or a built-in model such as resnet50");
  }
  if (!grid_.empty() && std::none_of(sources_.begin(), sources_.end(), model_named_by)) {
    throw Error("--channels, --height, --width, --input-size and --temporal-size need a built-in model as a source");
  }
  if (read_.start > read_.end) throw Error("--start ({}) is after --end ({})", read_.start, read_.end);
  formats::ReadContext reading(read_, messages);
  for (const std::string& source : sources_) read_source(source, reading);
  for (const std::string& command : commands_) formats::read_text("command", command, reading);
  for (const Entry& entry : zoo::random_problems(random_count_, static_cast<uint64_t>(seed_.value_or(1)))) {
    if (reading.next_item()) reading.add(entry);
  }
  Workload workload = reading.take_workload();
  if (workload.empty()) explain_empty_selection(reading);
  workload = select(std::move(workload), selection_, messages);
  if (workload.empty() && !selection_.shard) throw Error("the selection leaves no convolution");
  return workload;
}

}  // namespace convrig::cli
