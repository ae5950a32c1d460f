#include "formats/reading.h"

#include <algorithm>

namespace convrig::formats {

void Reading::add(Entry entry) {
  validate(entry.problem);
  ++entries_seen_;
  const std::vector<Direction>& only = options_.only;
  if (only.empty() || std::count(only.begin(), only.end(), entry.problem.dir) > 0) workload_.add(std::move(entry));
}

}  // namespace convrig::formats
