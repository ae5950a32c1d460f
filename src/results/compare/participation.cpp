#include "results/compare/participation.h"

#include <set>

namespace convrig::report {

void Participation::add(const Outcome& outcome) {
  std::set<std::string_view> asked;
  for (const Result& result : outcome.results) {
    Tally& tally = backends_[result.backend];
    tally.problems += asked.insert(result.backend).second ? 1 : 0;
    tally.took_any = tally.took_any || result.status != Status::unsupported;
    if (tally.took_any || !tally.first_reason.empty()) continue;
    tally.first_reason = fmt::format("{}: {}", describe(outcome.entry.problem), result.message);
  }
}

std::map<std::string, std::string> Participation::idle() const {
  std::map<std::string, std::string> sentences;
  for (const auto& [backend, tally] : backends_) {
    if (tally.took_any) continue;
    sentences[backend] = fmt::format(
        "{} declined {}, so none of its kernels was checked or timed; on {}", backend,
        tally.problems == 1 ? "the problem" : fmt::format("all {} problems", tally.problems), tally.first_reason);
  }
  return sentences;
}

}  // namespace convrig::report
