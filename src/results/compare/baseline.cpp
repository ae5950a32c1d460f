#include "results/compare/baseline.h"

#include <algorithm>

#include "results/compare/runs.h"

namespace convrig::report {

bool Lineup::is_plugin(std::string_view backend) const { return std::ranges::count(plugins, backend) > 0; }

std::string Lineup::library() const {
  const auto found = std::ranges::find_if(
      backends, [&](const std::string& backend) { return backend != kNativeBackend && !is_plugin(backend); });
  return found != backends.end() ? *found : "";
}

const Result* Lineup::baseline(const Outcome& outcome) const {
  const bool has_library = !library().empty();
  for (const std::string& backend : backends) {
    const Result* result = outcome.default_of(backend);
    if (result == nullptr || !result->is_library_default() || backend == kObservedBackend) continue;
    if (has_library && is_plugin(backend)) continue;
    // Time that it spent waiting for a processor would count as another kernel's gain.
    return result->may_be_best() && (!result->timing->disturbed || result == outcome.best()) ? result : nullptr;
  }
  return nullptr;
}

std::optional<double> Lineup::speed_of(const std::string& plugin, const Outcome& outcome) const {
  const Result* theirs = outcome.best_of(library());
  const Result* ours = outcome.best_of(plugin);
  if (theirs == nullptr || ours == nullptr) return std::nullopt;
  return theirs->timing->time_us / ours->timing->time_us;
}

std::optional<std::string> Lineup::caveat_on(std::string_view backend) const {
  if (is_plugin(backend) || std::ranges::count(backends, kTorchBackend) > 0) return std::nullopt;
  return fmt::format("PyTorch does not always run the defaults; --backend {},{} times its own choice too.", backend,
                     kTorchBackend);
}

void PairedTimes::add(const Entry& entry, double their_us, double our_us) {
  ++problems;
  theirs_us += static_cast<double>(entry.count) * their_us;
  ours_us += static_cast<double>(entry.count) * our_us;
}

std::string describe_defaults(std::string_view backend) { return fmt::format("{}'s default kernels", backend); }

}  // namespace convrig::report
