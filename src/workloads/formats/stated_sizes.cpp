#include "workloads/formats/stated_sizes.h"

#include <algorithm>

namespace convrig::formats {

int64_t end_pad_for(const Axis& axis, int64_t least) {
  const int64_t slack = axis.pad_begin - least;
  return slack >= 0 && slack < axis.stride ? axis.pad_begin : std::max<int64_t>(least, 0);
}

void require_output(const Problem& problem, const std::vector<int64_t>& stated) {
  validate(problem);
  std::vector<int64_t> sizes = problem.outputs();
  sizes.insert(sizes.begin(), {problem.n, problem.k});
  if (sizes != stated)
    throw Refusal("its output is {}, but its sizes and pads give {}", bracketed(stated), bracketed(sizes));
}

std::vector<int64_t> integers_between(std::string_view text, char separator, std::string_view what) {
  constexpr size_t kLongestList = 1024;
  if (text.size() > kLongestList) throw Refusal("{} is longer than the limit of {} bytes", what, kLongestList);
  if (text.ends_with(separator)) text.remove_suffix(1);
  std::vector<int64_t> values;
  if (text.empty()) return values;
  for (const std::string_view word : split(text, separator)) values.push_back(parse_integer(word, what));
  return values;
}

void DistinctProblems::add(Entry entry) {
  entry.problem.epilogue = reading_.kept(entry.problem.epilogue);
  validate(entry.problem);
  if (seen_.insert(entry.problem).second) reading_.add(std::move(entry));
}

}  // namespace convrig::formats
