#include "harness/sweep/dry_run.h"

#include "harness/sweep/placement.h"

namespace convrig::sweep {

std::string dry_run(const Workload& workload, Request request, Messages& messages) {
  const std::vector<std::string> backends = place(request, messages).backends;
  const auto is_program = [](const std::string& backend) { return backend == "ck" || backend == "miopen"; };
  if (backends.empty() || !std::all_of(backends.begin(), backends.end(), is_program)) {
    throw Error("--dry-run prints the commands of --backend ck or miopen; the other back ends have none");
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
