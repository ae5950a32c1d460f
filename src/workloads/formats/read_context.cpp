#include "workloads/formats/read_context.h"

#include <algorithm>

namespace convrig::formats {

void ReadContext::add(Entry entry) {
  entry.problem.epilogue = kept(entry.problem.epilogue);
  validate(entry.problem);
  ++entries_seen_;
  const std::vector<Direction>& only = options_.only;
  if (only.empty() || std::count(only.begin(), only.end(), entry.problem.dir) > 0) workload_.add(std::move(entry));
}

void ReadContext::cannot_state(std::string_view place, std::string_view what) {
  if (options_.fused) messages_.warn(fmt::format("{}: the convolution is kept without {}", place, what));
}

void ReadContext::refuse(const Input& input, int64_t line, std::string_view cause) {
  const bool cut_off = input.line_is_unfinished() && input.line_number() > 1;
  refuse(input.place(line), fmt::format("{}{}", cause, cut_off ? " (the file seems to be cut off in this line)" : ""));
}

void ReadContext::warn_of_missing_line_end(const Input& input) {
  messages_.warn(input.place() + " has no line end; if the file was cut off there, its last problem may be wrong");
}

std::string summary_of(const Workload& workload) {
  std::vector<std::string> parts;
  for (const Direction dir : kDirections) {
    const auto count =
        std::count_if(workload.begin(), workload.end(), [&](const Entry& entry) { return entry.problem.dir == dir; });
    if (count > 0) parts.push_back(fmt::format("{} {}", count, name(dir)));
  }
  return counted(std::ssize(workload), "distinct problem") + (parts.empty() ? "" : " (" + join(parts, ", ") + ")");
}

}  // namespace convrig::formats
