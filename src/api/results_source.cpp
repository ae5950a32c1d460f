#include "api/results_source.h"

#include <filesystem>
#include <functional>

#include "api/sources.h"
#include "harness/runners/table.h"
#include "models/results/reading.h"
#include "results/store/contents.h"
#include "results/store/result_rows.h"
#include "support/output_file.h"
#include "workloads/capture/real_models.h"
#include "workloads/formats/source.h"

namespace convrig::api {
namespace {

void collect_store(const std::string& path, report::RunCollector& collector, report::ModelCollector* models,
                   Messages& messages) {
  const store::Contents contents = store::load(path, [&](const Outcome& outcome) {
    for (const Result& result : outcome.results) collector.add(outcome.entry, result, outcome.number);
  });
  if (models != nullptr) models->add_store(path, contents);
  if (contents.superseded > 0) {
    messages.say(
        fmt::format("{} also holds results from an earlier library, build or setting; only the latest are used, "
                    "and an earlier run's command brings its results back",
                    path));
  }
  if (contents.unfinished > 0) {
    collector.doubt(fmt::format("The run in {} did not reach {}.", path, counted(contents.unfinished, "problem")),
                    true);
  }
  if (!contents.mixed_conditions.empty()) {
    std::vector<std::string> conditions;
    conditions.reserve(contents.mixed_conditions.size());
    for (const std::string& key : contents.mixed_conditions)
      conditions.push_back(key == "module" ? "the code of a plug-in or back end" : key);
    collector.doubt(fmt::format("The results in {} are not of one build and setting: they differ in {}.", path,
                                join(conditions, ", ")),
                    false);
  }
}

// Gives the input back unread if it holds no results.
std::optional<Input> collect_file(const std::string& path, report::RunCollector& collector,
                                  report::ModelCollector* models, Messages& messages) {
  if (is_sqlite_file(path)) {
    collect_store(path, collector, models, messages);
    return std::nullopt;
  }
  refuse_plan(path);
  Input input(path == "-" ? "stdin" : path, open_file(path));
  if (models != nullptr && models->add_file(input)) return std::nullopt;
  if (!store::holds_result_rows(input)) return input;
  store::read_result_rows(input, messages, std::bind_front(&report::RunCollector::add, &collector));
  return std::nullopt;
}

}  // namespace

std::vector<report::Run> load_runs(const std::vector<std::string>& paths, const std::vector<std::string>& only,
                                   Messages& messages, report::ModelCollector* models, report::RunUse use) {
  std::vector<report::Run> observed;
  report::RunCollector collector(paths == std::vector<std::string>{"-"} ? "stdin" : join(paths, ", "), only, messages,
                                 use);
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
      for (const std::string& file : formats::files_under(path)) {
        if (collect_file(file, collector, models, messages))
          messages.say(fmt::format("skipped: {} holds no results of kernels", file));
      }
    } else if (auto input = collect_file(path, collector, models, messages)) {
      if (models::holds_model_results(*input)) refuse_model_results(path);
      const std::string source = input->name();
      formats::ReadContext reading({}, messages);
      try {
        formats::read_input(*std::move(input), reading);
      } catch (const Error&) {
        capture::refuse_saved_model(path);
        throw;
      }
      observed.push_back(report::observed_run(source, reading.take_workload(), reading.other_time_us()));
    }
  }
  for (report::Run& run : observed) {
    for (Outcome& outcome : run.outcomes) outcome.number = collector.number_of(outcome.entry.problem, 0);
  }
  if (observed.size() == paths.size() || (collector.empty() && models != nullptr && !models->sets().empty()))
    return observed;
  if (collector.empty()) std::ranges::for_each(paths, refuse_model_results);
  std::vector<report::Run> runs = collector.take();
  for (report::Run& run : runs) run.plugins = runners::plugins_among(run.lineup().backends);
  std::move(observed.begin(), observed.end(), std::back_inserter(runs));
  return runs;
}

std::vector<Outcome> recorded_outcomes(const std::vector<std::string>& sources, Messages& messages) {
  std::vector<Outcome> outcomes;
  for (const std::string& source : sources) {
    std::error_code ignored;
    report::RunCollector collector(source, {}, messages);
    if (!std::filesystem::is_regular_file(source, ignored) || collect_file(source, collector, nullptr, messages))
      continue;
    if (collector.empty()) refuse_model_results(source);
    for (report::Run& run : collector.take())
      std::move(run.outcomes.begin(), run.outcomes.end(), std::back_inserter(outcomes));
  }
  return outcomes;
}

}  // namespace convrig::api
