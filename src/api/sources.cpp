#include "api/sources.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "models/results/reading.h"
#include "models/source.h"
#include "results/store/contents.h"
#include "runtime/plan/plan.h"
#include "support/process/python.h"
#include "workloads/capture/kernelbench.h"
#include "workloads/capture/model_source.h"
#include "workloads/capture/real_models.h"
#include "workloads/formats/source.h"
#include "workloads/zoo/random_problems.h"

namespace convrig::api {
namespace {

bool path_exists(const std::string& source) {
  std::error_code ignored;
  return std::filesystem::exists(source, ignored);
}

// A file or folder of the same name comes first.
bool names_model(const std::string& source) {
  if (path_exists(source)) return false;
  return zoo::find_model(source) != nullptr ||
         (capture::may_name_real_model(source) && !formats::looks_like_command(source));
}

void read_model(const std::string& name, const Sources& sources, formats::ReadContext& reading) {
  zoo::Grid grid = sources.grid;
  // The selection will replace it anyway, but a message should quote a size that was asked for.
  if (!sources.selection.batch_sizes.empty()) grid.batches = {sources.selection.batch_sizes.front()};
  if (const zoo::Model* model = zoo::find_model(name)) return capture::read_model(*model, grid, reading);
  capture::read_real_model(name, grid, sources.selection.training, sources.python, reading);
}

void read_store(const std::string& path, const Sources& /*sources*/, formats::ReadContext& reading) {
  for (Outcome& outcome : store::load(path).outcomes) {
    if (reading.next_item()) reading.add(std::move(outcome.entry));
  }
}

void read_files(const std::string& path, const Sources& /*sources*/, formats::ReadContext& reading) {
  refuse_plan(path);
  try {
    formats::read_path(path, reading);
  } catch (const Error& error) {
    if (!path_exists(path)) throw;
    refuse_model_results(path);
    capture::refuse_saved_model(path);
    if (!path.ends_with(".py")) throw;
    throw Error(
        "{}; to record a program's, run: convrig capture -o work.jsonl -- python {}; a KernelBench problem takes "
        "--from kernelbench",
        error.what(), path);
  }
}

struct SourceKind {
  bool (*matches)(const std::string& source, const Sources& sources);
  void (*read)(const std::string& source, const Sources& sources, formats::ReadContext& reading);
};

// The first that matches reads the source. The last takes any file, folder or stream, in any row of the table of
// formats.
constexpr SourceKind kSourceKinds[] = {
    {[](auto& source, auto&) { return names_model(source); }, read_model},
    {[](auto& source, auto&) { return !path_exists(source) && formats::looks_like_command(source); },
     [](auto& source, auto&, auto& reading) { formats::read_text("command", source, reading); }},
    {[](auto& source, auto&) { return store::is_store(source); }, read_store},
    {[](auto& source, auto& sources) { return models::is_sample_source(source, sources.read); },
     [](auto& source, auto& sources, auto& reading) { models::read_samples(source, sources.python, reading); }},
    {[](auto&, auto&) { return true; }, read_files},
};

void read_source(const std::string& source, const Sources& sources, formats::ReadContext& reading) {
  if (zoo::find_model(source) != nullptr && path_exists(source)) {
    reading.messages().warn(fmt::format("{0} is read as ./{0}, which hides the built-in model", source));
  }
  for (const SourceKind& kind : kSourceKinds) {
    if (kind.matches(source, sources)) return kind.read(source, sources, reading);
  }
}

void read_random(const Sources& sources, formats::ReadContext& reading) {
  const std::vector<Direction>& only = sources.read.only;
  int64_t taken = 0;
  int64_t kept = 0;
  for (const Entry& entry : zoo::random_problems(sources.random_count, static_cast<uint64_t>(sources.seed.value_or(1)),
                                                 sources.read.fused)) {
    if (!reading.next_item()) continue;
    reading.add(entry);
    ++taken;
    kept += only.empty() || std::ranges::count(only, entry.problem.dir) > 0 ? 1 : 0;
  }
  if (kept == taken) return;
  std::vector<std::string_view> directions;
  std::ranges::transform(only, std::back_inserter(directions), [](Direction dir) { return name(dir); });
  reading.messages().warn(
      fmt::format("only {0} of the {1} random problems are {2}; to have all {1} so, give --dir {3} instead", kept,
                  taken, join(directions, " or "), join(directions, ",")));
}

bool holds_only_model_results(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  if (store::is_store(path)) {
    bool has_outcomes = false;
    const store::Contents contents = store::load(path, [&](const Outcome&) { has_outcomes = true; });
    return !has_outcomes && !contents.models.empty();
  }
  Input input(path, open_file(path));
  return models::holds_model_results(input);
}

[[noreturn]] void explain_empty_selection(const Sources& sources, const formats::ReadContext& reading) {
  std::ranges::for_each(sources.named, refuse_model_results);
  if (reading.options().start > std::max<int64_t>(reading.items(), 1)) {
    throw Error("--start is {}, but there are only {} commands, rows or operations", reading.options().start,
                reading.items());
  }
  if (reading.entries_seen() > 0) {
    throw Error("the source has no convolution in that direction; --dir sets the direction instead of filtering");
  }
  throw Error("no convolution could be read");
}

}  // namespace

void refuse_plan(const std::string& path) {
  if (plan::is_plan_file(path)) throw Error("{0} is a plan; to use it, run: convrig apply {0} -- PROGRAM", path);
}

void refuse_model_results(const std::string& path) {
  if (!holds_only_model_results(path)) return;
  throw Error("{0} holds the results of whole models, not of kernels; to see them, run: convrig report {0}", path);
}

Workload load_workload(const Sources& sources, Messages& messages) {
  if (sources.seed && sources.random_count == 0)
    throw Error("--seed chooses the problems of --random N, which is missing");
  if (sources.named.empty() && sources.commands.empty() && sources.random_count == 0) {
    throw Error("no source: name a file, a folder, -, a quoted command or a model such as resnet50");
  }
  if (!sources.grid.empty() && std::none_of(sources.named.begin(), sources.named.end(), names_model)) {
    throw Error(
        "--channels, --height, --width, --input-size and --temporal-size need a built-in model or another model's name "
        "as a source");
  }
  if (sources.read.start > sources.read.end)
    throw Error("--start ({}) is after --end ({})", sources.read.start, sources.read.end);
  formats::ReadContext reading(sources.read, messages);
  if (capture::is_kernelbench(sources.read)) {
    capture::read_kernelbench(sources.named, sources.python, reading);
  } else {
    for (const std::string& source : sources.named) read_source(source, sources, reading);
  }
  for (const std::string& command : sources.commands) formats::read_text("command", command, reading);
  read_random(sources, reading);
  reading.mention_dropped_epilogues();
  Workload workload = reading.take_workload();
  if (workload.empty()) explain_empty_selection(sources, reading);
  workload = select(std::move(workload), sources.selection, messages);
  if (workload.empty() && !sources.selection.shard) throw Error("the selection leaves no convolution");
  return workload;
}

void keep_what_solutions_compute(Sources& sources, const std::vector<std::string>& plugins) {
  if (!capture::is_kernelbench(sources.read)) return;
  for (const std::string& plugin : plugins) {
    if (!process::is_python_file(plugin)) continue;
    std::ostringstream text;
    text << std::ifstream(plugin).rdbuf();
    sources.read.fused = sources.read.fused || contains(text.str(), "ModelNew");
  }
}

std::vector<Entry> kernelbench_problems(const Workload& workload, const Sources& sources) {
  std::vector<Entry> entries;
  if (!capture::is_kernelbench(sources.read)) return entries;
  std::ranges::copy_if(workload, std::back_inserter(entries),
                       [&](const Entry& entry) { return std::ranges::count(sources.named, entry.origin) > 0; });
  return entries;
}

}  // namespace convrig::api
