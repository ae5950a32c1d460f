#include "results/report/live/plugin_speeds.h"

#include "results/report/units.h"
#include "results/report/view.h"

namespace convrig::report {

void PluginSpeeds::add(const Lineup& lineup, const Outcome& outcome) {
  const Result* theirs = outcome.best_of(lineup.library());
  for (const std::string& plugin : lineup.challengers()) {
    const Result* ours = outcome.best_of(plugin);
    if (theirs == nullptr || ours == nullptr) continue;
    times_[plugin].add(outcome.entry, theirs->timing->time_us, ours->timing->time_us);
  }
}

std::vector<std::string> PluginSpeeds::sentences(const Lineup& lineup, std::string_view where) const {
  std::vector<std::string> sentences;
  sentences.reserve(times_.size());
  for (const auto& [plugin, times] : times_) {
    const std::string speed = times.gain() >= 1 ? fmt::format("is {} as fast", format_ratio(times.gain()))
                                                : fmt::format("takes {} as long", format_ratio(1 / times.gain()));
    sentences.push_back(fmt::format("{} {} as {}'s best kernels{}: {} against {} on {}", plugin, speed,
                                    lineup.library(), where, format_time(times.ours_us), format_time(times.theirs_us),
                                    counted(times.problems, "problem")));
  }
  return sentences;
}

}  // namespace convrig::report
