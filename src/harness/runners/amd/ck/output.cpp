#include "harness/runners/amd/ck/output.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "support/text.h"

namespace convrig::runners::amd {
namespace {

constexpr std::string_view kDeclines = " does not support this problem";
constexpr std::string_view kSplit = ", SplitK ";
constexpr std::string_view kTensorMark = "printed tensor ";

std::string_view after(std::string_view line, std::string_view mark) { return text_after(line, mark).value_or(""); }

double number_at_start(std::string_view text) { return to_real(text.substr(0, text.find_first_of(" ,"))).value_or(0); }

int64_t splits_in(std::string_view line) {
  if (!contains(line, kSplit)) return 1;
  const std::string_view text = after(line, kSplit);
  const int64_t splits = to_integer(text.substr(0, text.find(' '))).value_or(0);
  return splits > 0 ? splits : INT32_MAX;
}

class CkReader {
 public:
  void read(std::string_view line) {
    if (line.starts_with("Perf:") && contains(line, " GB/s, ")) {
      begin_instance(after(line, " GB/s, "));
      report_.trials.push_back({std::string(after(line, " GB/s, ")), number_at_start(after(line, "Perf:"))});
      report_.trials.back().splits = splits_in(line);
    } else if (line.starts_with(kTensorMark)) {
      note_tensor(after(line, kTensorMark));
    } else if (line.ends_with(kDeclines)) {
      const std::string instance(line.substr(0, line.size() - kDeclines.size()));
      begin_instance(instance);
      if (declined_.insert(instance).second) report_.declined.push_back(instance);
    } else if (line.starts_with("Best configuration parameters")) {
      end_trial();
      report_.is_complete = true;
    } else if (report_.is_complete) {
      read_best(line);
    } else if (contains(line, "Incorrect results") || line.starts_with("max err") || line.starts_with("Fail info")) {
      note_failure(line);
    } else if (contains(line, "found ") && line.ends_with(" instances")) {
      found_ = static_cast<size_t>(number_at_start(after(line, "found ")));
    }
  }

  CkReport finish() && {
    std::vector<CkTrial>& trials = report_.trials;
    if (trials.empty() && !best_.kernel.empty()) trials.push_back(best_);
    // Some builds run their first instance once more, to warm up, and print that too.
    if (found_ && first_names_.size() == 2 && first_names_[0] == first_names_[1] && instance_lines_ == *found_ + 1 &&
        trials.size() > 1 && trials[0].kernel == first_names_[0]) {
      if (trials[1].failure.empty()) trials[1].failure = trials[0].failure;
      trials.erase(trials.begin());
    }
    std::map<std::string, int> seen;
    for (CkTrial& trial : trials) {
      if (const int count = ++seen[trial.kernel]; count > 1) trial.kernel += fmt::format(" #{}", count);
    }
    return std::move(report_);
  }

 private:
  void begin_instance(std::string_view name) {
    end_trial();
    if (++instance_lines_ <= 2) first_names_.emplace_back(name);
  }

  void end_trial() {
    if (!report_.trials.empty()) report_.trials.back().is_over = true;
  }

  void note_tensor(std::string_view text) {
    if (report_.trials.empty() || report_.trials.back().is_over) return;
    const auto role = to_integer(text.substr(0, 1));
    const auto number = to_integer(after(text, "="));
    if (role && number) report_.trials.back().tensors[static_cast<size_t>(*role)] = static_cast<size_t>(*number);
  }

  void note_failure(std::string_view line) {
    if (report_.trials.empty() || report_.trials.back().is_over) {
      report_.has_unassigned_failure = true;
      return;
    }
    // The summary says more than the first wrong element does.
    std::string& failure = report_.trials.back().failure;
    if (failure.empty() || line.starts_with("max err")) failure = join(split_words(line), " ");
  }

  void read_best(std::string_view line) {
    if (line.starts_with("name:")) {
      line = line.substr(0, line.rfind(" (instance "));
      best_ = {.kernel = std::string(after(line, "name:")), .is_over = true};
    } else if (line.starts_with("avg_time:")) {
      best_.ms = number_at_start(after(line, "avg_time:"));
    } else if (line.starts_with("GB/s:") && contains(line, kSplit) && !best_.kernel.empty()) {
      best_.kernel += line.substr(line.find(kSplit));
    } else if (contains(line, "Incorrect results") || line.starts_with("max err")) {
      note_failure(line);
    }
  }

  CkReport report_;
  CkTrial best_;
  std::set<std::string> declined_;
  std::optional<size_t> found_;
  size_t instance_lines_ = 0;
  std::vector<std::string> first_names_;
};

}  // namespace

std::string tensor_line(size_t role, size_t number) { return fmt::format("{}{}={}", kTensorMark, role, number); }

CkReport read_ck_output(const std::vector<std::string>& lines) {
  CkReader reader;
  for (const std::string& line : lines) reader.read(line);
  return std::move(reader).finish();
}

}  // namespace convrig::runners::amd
