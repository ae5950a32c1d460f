#include "harness/trial/probing.h"

#include <algorithm>
#include <cstdlib>

#include "harness/trial/on_slice.h"
#include "harness/trial/slices.h"

namespace convrig::trial {
namespace {

enum class Effort { usual, brief, off };

Effort effort_asked_for() {
  const char* asked = std::getenv("CONVRIG_PROBES");
  const std::string_view text = asked != nullptr ? asked : "";
  return text == "off" ? Effort::off : text == "brief" ? Effort::brief : Effort::usual;
}

bool is_distrusted(const Candidate& candidate) { return candidate.is_users && effort_asked_for() == Effort::usual; }

check::ProbeTarget target_of(const TrialContext& context, const Candidate& candidate) {
  check::ProbeTarget target{candidate.for_checker()};
  target.is_strict = target.is_thorough = context.tuning;
  if (is_distrusted(candidate)) {
    target.is_thorough = target.reports_repeats = true;
    target.repeat_seconds = context.exhaustive || context.tuning ? 60 : 10;
  } else if (effort_asked_for() == Effort::usual) {
    target.is_thorough = context.exhaustive || context.tuning;
    target.repeat_seconds = target.is_thorough ? 0.03 : 0.001;
  }
  return target;
}

// What runs in a user's program is probed as it will run.
std::optional<size_t> slice_for_probes(const TrialContext& context, const Candidate& candidate) {
  constexpr double kLongForLibraryUs = 500;
  constexpr double kLongForUserUs = 100'000;
  constexpr double kVeryLongForLibraryUs = 100'000;
  const double time_us = candidate.kernel->quickest_launch_us().value_or(0);
  if (context.slices.empty() || context.tuning) return std::nullopt;
  if (time_us <= (is_distrusted(candidate) ? kLongForUserUs : kLongForLibraryUs)) return std::nullopt;
  return !candidate.is_users && time_us > kVeryLongForLibraryUs ? context.slices.size() - 1 : 0;
}

}  // namespace

bool is_always_probed(const TrialContext& context, const Candidate& candidate) {
  return is_distrusted(candidate) || context.exhaustive || (candidate.result->is_default && !context.tuning);
}

void run_probes(const TrialContext& context, check::TestBuffers& buffers, const Race& candidates) {
  if (effort_asked_for() == Effort::off && !context.tuning) {
    for (const Candidate& candidate : candidates) note_unprobed(*candidate.result);
    return;
  }
  const auto probe_all = [&](check::TestBuffers& on, const Race& all) {
    std::vector<check::ProbeTarget> targets;
    for (const Candidate& candidate : all) targets.push_back(target_of(context, candidate));
    check::probe(on, targets);
  };
  Race in_full = candidates;
  for (size_t index = 0; index < context.slices.size(); ++index) {
    Race here = candidates;
    std::erase_if(here, [&](const Candidate& candidate) { return slice_for_probes(context, candidate) != index; });
    OnSlice slice(context, index, here, true);
    if (slice.pairs().empty()) continue;
    Race parts;
    for (const OnSlice::Pair& pair : slice.pairs()) parts.push_back(pair.part);
    probe_all(slice.buffers(), parts);
    for (const OnSlice::Pair& pair : slice.pairs()) {
      if (!pair.part.result->is_in_play()) continue;
      Result& result = *pair.whole.result;
      result.coverage = pair.part.result->coverage;
      result.notes = pair.part.result->notes;
      check::add_remark(result.notes, "probed on " + describe_slice(context.slices[index], buffers.problem()));
      std::erase_if(in_full, [&](const Candidate& candidate) { return candidate.result == &result; });
    }
  }
  probe_all(buffers, in_full);
}

void run_early_probe(const TrialContext& context, check::TestBuffers& buffers, const Race& candidates) {
  std::vector<check::ProbeTarget> targets;
  for (const Candidate& candidate : candidates) {
    // Only a short kernel's late work can have escaped the checks.
    constexpr double kShortUs = 10'000;
    if (is_distrusted(candidate) && candidate.kernel->quickest_launch_us().value_or(kShortUs) < kShortUs)
      targets.push_back(target_of(context, candidate));
  }
  if (targets.empty() || candidates.size() < 2) return;
  check::probe_for_unfinished_work(buffers, targets);
  buffers.set_reals();
}

void note_unprobed(Result& result) { check::add_remark(result.coverage, "no probes"); }

}  // namespace convrig::trial
