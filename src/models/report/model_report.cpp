#include "models/report/model_report.h"

#include <algorithm>
#include <map>
#include <set>

#include "models/report/model_rows.h"
#include "models/report/model_view.h"
#include "models/results/reading.h"
#include "results/report/page/page.h"
#include "results/report/view_text.h"

namespace convrig::report {

void ModelCollector::add_store(const std::string& path, const store::Contents& contents) {
  std::map<std::string, std::set<std::string>> conditions;  // By set.
  for (const auto& [model, setup, record] : contents.models) {
    const std::string set = fmt::format("{}, {} on {}", path, setup.backend, setup.device);
    std::set<std::string>& seen = conditions[set];
    if (setup.details.contains("variables") && setup.details.contains("packages")) {
      seen.insert(setup.details.at("variables") + setup.details.at("packages"));
    }
    try {
      add(set, models::model_result_from_record(record));
    } catch (const Refusal& refusal) {
      messages_.left_out(fmt::format("{} in {}", model, path), refusal.what());
    }
  }
  const std::string unreached = counted(contents.unfinished_models, "model");
  if (contents.unfinished_models > 0)
    messages_.left_out(unreached, fmt::format("planned in {}, but without a result", path));
  for (models::ModelSet& set : sets_) {
    if (!conditions.contains(set.name)) continue;
    if (contents.unfinished_models > 0) {
      set.doubts.push_back(
          fmt::format("The run has no result for {}, which no count or score here includes.", unreached));
    }
    if (conditions[set.name].size() > 1) {
      set.doubts.emplace_back("These results are not of one run: their packages or environment variables differ.");
      messages_.warn(fmt::format("{}: {}", set.name, set.doubts.back()));
    }
  }
}

bool ModelCollector::add_file(Input& input) {
  if (!models::holds_model_results(input)) return false;
  // A resumed run repeats stored results in its log. Results that differ may be those of two samples with one name.
  std::map<std::string, std::set<std::string>> seen;
  for (models::ModelResult& result : models::read_model_results(input, tolerance_, messages_)) {
    std::set<std::string>& rows = seen[result.model];
    if (!rows.insert(to_json(to_record(result))).second) {
      messages_.warn(fmt::format("{} repeats some results, and each counts once", input.name()));
      continue;
    }
    if (rows.size() == 2) {
      messages_.warn(fmt::format("{} has differing results for {}, and each counts as a model", input.name(),
                                 in_quotes(result.model)));
    }
    add(input.name(), std::move(result));
  }
  return true;
}

void ModelCollector::add(const std::string& set, models::ModelResult result) {
  const models::ModelSide& side = result.target;
  const std::string origin =
      to_lower(fmt::format("{} {} {} {} {}", set, result.framework, side.compiler, side.version, side.hardware));
  if (!std::all_of(only_.begin(), only_.end(),
                   [&](const std::string& word) { return contains(origin, to_lower(word)); }))
    return;
  if (tolerance_ && result.tolerance != *tolerance_) {
    messages_.warn(fmt::format("--tolerance judges only logs; {} was judged at t = {}", set, result.tolerance));
  }
  auto found = std::find_if(sets_.begin(), sets_.end(), [&](const models::ModelSet& one) { return one.name == set; });
  if (found == sets_.end()) found = sets_.insert(found, {.name = set});
  found->results.push_back(std::move(result));
}

std::string write_model_report(const std::vector<models::ModelSet>& sets, const models::ScoreOptions& options,
                               ReportFormat format, bool colour) {
  std::string text = format == ReportFormat::csv ? model_csv_header() : "";
  std::vector<View> views;
  for (const models::ModelSet& set : sets) {
    if (format == ReportFormat::csv || format == ReportFormat::jsonl) {
      for (const models::ModelResult& result : set.results) text += model_row(result, format == ReportFormat::csv);
    } else {
      views.push_back(model_view(set, options));
    }
  }
  if (format == ReportFormat::html) return to_page(views);
  for (const View& view : views) {
    text += (text.empty() ? "" : "\n") + (format == ReportFormat::md ? to_markdown(view) : to_terminal(view, colour));
  }
  return text;
}

ExitCode exit_code_of(const std::vector<models::ModelSet>& sets) {
  ExitCode code = ExitCode::ok;
  for (const models::ModelSet& set : sets) {
    for (const models::ModelResult& result : set.results) {
      if (result.verdict == models::ModelVerdict::wrong) return ExitCode::wrong;
      if (result.verdict != models::ModelVerdict::pass || result.status != Status::ok) code = ExitCode::left_out;
    }
  }
  return code;
}

}  // namespace convrig::report
