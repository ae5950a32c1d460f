#include "models/logs/log_reader.h"

#include "models/logs/log_writer.h"

namespace convrig::models {
namespace {

std::pair<std::string_view, std::string_view> key_and_value(std::string_view text) {
  const size_t colon = std::min(text.find(':'), text.size());
  return {trim(text.substr(0, colon)), trim(text.substr(std::min(colon + 1, text.size())))};
}

// The lines from one [Processing] to the next.
class ModelLines {
 public:
  explicit ModelLines(std::string_view heading) : path_(text_after(heading, "model_path:").value_or(heading)) {}

  const std::string& path() const { return path_; }
  bool blank() const { return blank_; }
  /// It ran to its end, and was compared with nothing.
  bool is_reference() const { return succeeded_ && !raised_ && !has_reference_; }
  bool was_compared() const { return has_reference_; }

  void add(std::string_view line) {
    blank_ = blank_ && !contains(line, "[Config]") && !contains(line, "Traceback") && !contains(line, "[Result]");
    raised_ = raised_ || contains(line, "Error:") || contains(line, "Exception:");
    if (const auto status = text_after(line, "[Result][status]")) {
      failed_ = failed_ || contains(*status, ":failed");
      succeeded_ = !failed_;
    }
    if (const auto dtypes = text_after(line, "[Datatype][eager]:")) {
      has_reference_ = true;
      const std::vector<std::string_view> words = split_words(*dtypes);
      dtypes_.assign(words.begin(), words.end());
    }
    has_target_ = has_target_ || contains(line, "[Datatype][compiled]");
    shapes_match_ = shapes_match_ || (contains(line, "[Shape]") && contains(line, "match:True"));
    dtypes_match_ = dtypes_match_ || (contains(line, "[DataType]") && contains(line, "match:True"));
    if (contains(line, "all_close")) has_reference_ = has_target_ = shapes_match_ = true;
    if (const auto rest = text_after(line, "[Correctness]")) {
      const auto [key, values] = key_and_value(*rest);
      correctness_[std::string(key)] = values;
    }
    if (const auto value = text_after(line, "[Speedup][e2e]:")) speedup_ = to_real(*value);
  }

  ScoredModel scored(Messages& messages) const {
    ScoredModel model{.path = path_, .status = status()};
    if (model.status != LogStatus::correct) return model;
    if (failed_) {
      messages.warn(fmt::format("{} failed, so the outputs that its log compares are an earlier run's", path_));
      return {.path = path_};
    }
    for (int t = kTightestTolerance; t <= kLoosestTolerance; ++t) model.close[t - kTightestTolerance] = is_close(t);
    if (speedup_ && *speedup_ >= 0) {
      model.speedup = *speedup_;
    } else {
      messages.warn(fmt::format("{} has no speed-up in the log, and is scored as 1", path_));
    }
    return model;
  }

 private:
  LogStatus status() const {
    if (!has_reference_) return LogStatus::eager_fail;
    if (!has_target_) return LogStatus::compile_fail;
    if (!shapes_match_) return LogStatus::shape_mismatch;
    if (!dtypes_match_) return LogStatus::type_mismatch;
    return raised_ ? LogStatus::runtime_fail : LogStatus::correct;
  }

  bool is_close(int t) const {
    for (size_t i = 0; i < dtypes_.size(); ++i) {
      const std::optional<ScalarType> element = find_named<ScalarType>(dtypes_[i]);
      const auto line =
          correctness_.find(element && is_floating(*element) ? log_key(bounds_at(t, *element)) : "[equal]");
      if (line == correctness_.end()) return false;
      const std::vector<std::string_view> values = split_words(line->second);
      if (i >= values.size() || to_real(values[i]).value_or(0) == 0) return false;
    }
    return !dtypes_.empty();
  }

  std::string path_;
  bool blank_ = true;
  bool raised_ = false;
  bool failed_ = false;
  bool succeeded_ = false;
  bool has_reference_ = false;
  bool has_target_ = false;
  bool shapes_match_ = false;
  bool dtypes_match_ = false;
  std::vector<std::string> dtypes_;
  std::map<std::string, std::string> correctness_;
  std::optional<double> speedup_;
};

}  // namespace

std::string ReferenceLog::setting(std::string_view key) const {
  const auto found = config.find(key);
  return found == config.end() ? "" : found->second;
}

ReferenceLog parse_reference_log(std::string_view text) {
  ReferenceLog log;
  int64_t trials = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("Trial ")) ++trials;
    if (line.starts_with("Run model failed:")) log.failure = *text_after(line, ":");
    if (const auto setting = text_after(line, "[Config]")) log.config.emplace(key_and_value(*setting));
    if (const auto status = text_after(line, "[Result][status]")) log.succeeded = *status == "eager:success";
    if (const auto json = text_after(line, "[Performance][eager]:"))
      log.performance = performance_from_json(*json, trials);
  }
  return log;
}

bool is_model_log(std::string_view text) {
  if (contains(text, "test_target_device, model_path: ") || contains(text, kVerdictMark)) return true;
  return contains(text, "[Processing] ") && (contains(text, "[Config] ") || contains(text, "[Result][status]") ||
                                             contains(text, "[Datatype]") || contains(text, "model_path: "));
}

std::vector<LoggedModel> read_model_log(Input& input, Messages& messages) {
  std::vector<LoggedModel> models;
  std::optional<ModelLines> current;
  bool any_reference = false;
  bool any_compared = false;
  std::string unanswered;  // A sample that was announced, and of which nothing has followed yet.
  const auto note_unanswered = [&] {
    if (!unanswered.empty()) messages.left_out(std::exchange(unanswered, {}), "the log has no result for it");
  };
  const auto finish_model = [&] {
    any_reference = any_reference || current->is_reference();
    any_compared = any_compared || current->was_compared();
    models.push_back({current->scored(messages)});
    current.reset();
  };
  while (input.next_line()) {
    const std::string_view line = input.whole_line();  // The log's own tags, such as [Processing], look like margins.
    if (const auto path = text_after(line, "test_target_device, model_path:")) {
      note_unanswered();
      unanswered = fmt::format("{}: {}", input.place(), trim(*path));
    }
    if (const auto verdict = text_after(line, kVerdictMark)) {
      unanswered.clear();
      if (current && !contains(*verdict, R"("verdict":"not_comparable")")) {
        finish_model();
      } else {
        models.emplace_back();
      }
      models.back().verdict = *verdict;
      models.back().place = input.place();
      continue;
    }
    const std::optional<std::string_view> heading = text_after(line, "[Processing]");
    if (!heading) {
      if (current) current->add(line);
      continue;
    }
    unanswered.clear();
    ModelLines next(*heading);
    if (current && current->blank() && current->path() == next.path()) {
      messages.warn(
          fmt::format("{} announces its models twice; GraphNet's scorer counts the first as a failure, and "
                      "these scores do not",
                      input.name()));
    } else if (current) {
      finish_model();
    }
    current = std::move(next);
  }
  if (current) finish_model();
  note_unanswered();
  if (any_reference && !any_compared)
    throw Error("{} is a reference's log, which compares nothing; give the target's", input.name());
  return models;
}

}  // namespace convrig::models
