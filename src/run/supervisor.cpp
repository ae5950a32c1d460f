#include "run/supervisor.h"

#include "process/interrupt.h"

namespace convrig::run {

void supervise(const Workload& workload, const Lane& lane, const std::function<void(const Outcome&)>& finished) {
  const std::vector<Entry>& entries = workload.entries();
  std::vector<size_t> announced(lane.size());
  for (size_t next = 0; next < entries.size() && process::interrupted() == 0; ++next) {
    Outcome outcome{entries[next]};
    for (size_t i = 0; i < lane.size(); ++i) {
      const size_t horizon = std::min(entries.size(), next + 1 + lane[i]->lookahead());
      while (announced[i] < horizon) lane[i]->announce(entries[announced[i]++].problem);
      try {
        for (Result& result : lane[i]->run(outcome.entry.problem)) outcome.results.push_back(std::move(result));
      } catch (const runners::Interrupted&) {
        return;
      }
    }
    mark_best(outcome.results);
    finished(outcome);
  }
}

}  // namespace convrig::run
