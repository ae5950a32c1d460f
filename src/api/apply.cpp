#include "api/apply.h"

#include <algorithm>

#include "runtime/plan/plan.h"
#include "workloads/capture/program.h"

namespace convrig::api {
namespace {

std::string obstacle_in(const std::vector<capture::Journal>& journals) {
  if (journals.empty()) {
    return "no Python process loaded the hook. python -I, -E and -S bypass it, and so does a launcher that resets "
           "PYTHONPATH";
  }
  for (const capture::Journal& journal : journals) {
    if (!journal.hook_failure.empty()) return journal.hook_failure;
  }
  const auto has_torch = [](const capture::Journal& journal) { return !journal.torch.empty(); };
  return std::ranges::any_of(journals, has_torch) ? "" : "the program did not import PyTorch";
}

}  // namespace

Applied apply(const ApplyRequest& request, Messages& messages) {
  if (request.plan_path.empty()) throw Error("apply needs a plan, which 'convrig tune' writes");
  const plan::Plan plan = plan::read_plan(request.plan_path);
  if (request.program.empty())
    throw Error("no program follows --; end the command with, for example: -- python train.py");
  // Every process gets the plan as it is now, whatever becomes of the file.
  const capture::JournalFolder folder;
  plan::write_plan(folder.path() / "plan.json", plan);
  const process::Ending ending = capture::run_with_plan(request.program, folder, request.check, messages);
  return {ending, plan::read_totals(folder.path()), obstacle_in(folder.read())};
}

}  // namespace convrig::api
