#include "api/tuning/program_calls.h"

#include <algorithm>

#include "support/text.h"

namespace convrig::api::tuning {
namespace {

bool has_calls_on(const std::vector<capture::Journal>& journals, bool gpu) {
  const auto ran_there = [&](const capture::CallSettings& call) { return !call.is_direct && call.on_gpu == gpu; };
  return std::ranges::any_of(
      journals, [&](const capture::Journal& journal) { return std::ranges::any_of(journal.settings, ran_there); });
}

void widen(capture::CallSettings& all, const capture::CallSettings& one) {
  all.benchmark |= one.benchmark;
  all.deterministic |= one.deterministic;
  all.deterministic_algorithms |= one.deterministic_algorithms;
  all.without_library |= one.without_library;
  all.threads = std::max(all.threads, one.threads);
}

}  // namespace

ProgramCalls tunable_calls(const std::vector<capture::Journal>& journals, bool prefers_cpu, Messages& messages) {
  const bool on_gpu = has_calls_on(journals, true) && !(prefers_cpu && has_calls_on(journals, false));
  ProgramCalls calls{.settings = {.on_gpu = on_gpu}};
  int64_t direct = 0;
  int64_t elsewhere = 0;
  for (const capture::Journal& journal : journals) {
    for (size_t i = 0; i < journal.entries.size(); ++i) {
      const capture::CallSettings& settings = journal.settings[i];
      if (settings.is_direct) {
        direct += journal.entries[i].count;
      } else if (settings.on_gpu != on_gpu) {
        elsewhere += journal.entries[i].count;
      } else {
        calls.workload.add(journal.entries[i]);
        widen(calls.settings, settings);
      }
    }
  }
  if (direct > 0) {
    messages.left_out(counted(direct, "call"),
                      "apply routes only aten::convolution, which traced TorchScript and frozen graphs bypass");
  }
  if (elsewhere > 0) {
    messages.say(fmt::format("not tuned: {} on the {}; to add them to the plan, tune again with --device {}",
                             counted(elsewhere, "call"), on_gpu ? "CPU" : "GPU", on_gpu ? "cpu" : "cuda"));
  }
  return calls;
}

}  // namespace convrig::api::tuning
