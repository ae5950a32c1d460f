#include "harness/sweep/dry_run.h"

#include <algorithm>

#include "harness/runners/table.h"
#include "harness/sweep/placement.h"

namespace convrig::sweep {

std::string dry_run(const Workload& workload, Request request, Messages& messages) {
  const std::vector<std::string> backends = place(request, messages).backends;
  std::vector<std::string_view> programs;
  for (const runners::Backend& backend : runners::all_backends()) {
    if (backend.has_commands) programs.push_back(backend.name);
  }
  std::sort(programs.begin(), programs.end());
  const auto is_program = [&](const std::string& name) {
    return std::count(programs.begin(), programs.end(), name) > 0;
  };
  if (backends.empty() || !std::all_of(backends.begin(), backends.end(), is_program)) {
    throw Error("--dry-run prints the commands of --backend {}; the other back ends have none", join(programs, " or "));
  }
  request.amd.dry_run = true;
  const DeviceRunners runners = open_runners(request, messages);
  std::string text;
  for (const Entry& entry : workload) {
    for (const auto& runner : runners) {
      try {
        for (const std::string& line : dynamic_cast<runners::amd::ProgramRunner&>(*runner).commands(entry.problem)) {
          text += line + '\n';
        }
      } catch (const Refusal& refusal) {
        messages.left_out(describe(entry), refusal.what());
      }
    }
  }
  return text;
}

}  // namespace convrig::sweep
