#include "api/kernel_files/folder.h"

#include <map>

#include "api/kernel_files/standalone.h"
#include "backends/support.h"
#include "core/operands.h"
#include "harness/devices/device.h"
#include "harness/sweep/supervisor.h"
#include "harness/trial/adapter.h"
#include "results/report/live/totals.h"
#include "runtime/loader/plugin.h"

namespace convrig::kernel_files {
namespace {

// The least shared memory of any GPU from sm_80 on.
constexpr native::Gpu kAnyGpu{.shared_bytes = 99 << 10, .has_wgmma = false};

// Throws a Refusal or a backends::Failure.
native::Layer layer_for(const Problem& problem) {
  return native::layer_of(loader::problem_for_plugin(lowered(problem)));
}

class Folder {
 public:
  explicit Folder(Save save) : save_(std::move(save)) {}

  void write(const Problem& problem, const native::KernelSource& kernel, const std::optional<Figures>& figures) {
    std::string name = identifier_of(problem);
    if (const int uses = ++uses_[name]; uses > 1) name += fmt::format("_v{}", uses);
    save_(
        {name + ".cu", standalone_source(problem, kernel, name, figures), figures ? figures->summary() : "unchecked"});
  }

 private:
  Save save_;
  std::map<std::string, int> uses_;
};

void write_winner(const Outcome& outcome, Folder& folder, Messages& messages) {
  report::name_failures(outcome, messages);
  // A file has no separate pass for an epilogue, so kernels that lean on one are passed over.
  const Result* own = nullptr;
  for (const Result& result : outcome.results) {
    if (result.backend != kNativeBackend || !result.may_be_best() || result.kernel.ends_with(trial::kUnfused)) continue;
    if (own == nullptr || result.timing->time_us < own->timing->time_us) own = &result;
  }
  if (own == nullptr) {
    const Result& last = outcome.results.back();
    return messages.left_out(describe(outcome.entry), last.kernel.empty() ? last.message : "no native kernel passed");
  }
  const Problem& problem = outcome.entry.problem;
  const auto kernel = native::kernel_named(layer_for(problem), own->kernel);
  if (!kernel) throw Error("the native module is of another version than this program: it ran {}", own->kernel);
  folder.write(problem, *kernel, Figures{*own, outcome.best_of("cudnn")});
}

}  // namespace

void make_files(const Workload& workload, sweep::Request request, const Save& save, Messages& messages) {
  const bool has_gpu = !request.device.empty() || devices::nvidia_gpu_present();
  if (!has_gpu)
    messages.warn("this machine has no NVIDIA GPU, so the kernels are first guesses, neither verified nor timed");
  Folder folder(save);
  Workload taken;
  for (const Entry& entry : workload.entries()) {
    try {
      const native::Layer layer = layer_for(entry.problem);
      has_gpu ? taken.add(entry)
              : folder.write(entry.problem, native::kernels_for(layer, kAnyGpu, 1).front(), std::nullopt);
    } catch (const Refusal& refusal) {
      messages.left_out(describe(entry), refusal.what());
    } catch (const backends::Failure& failure) {
      messages.left_out(describe(entry), failure.what());
    }
  }
  if (taken.entries().empty()) return;

  if (request.device.empty()) request.device = "cuda";
  request.backends = {"cudnn", std::string(kNativeBackend)};
  if (request.cudnn_path.empty()) request.optional_backends = {"cudnn"};
  const auto begin = [&](const sweep::SweepStart& start) {
    for (const std::string& line : start.describe("")) messages.say(line);
  };
  const auto show = [&](const Outcome& outcome, bool /*is_new*/) { write_winner(outcome, folder, messages); };
  sweep::supervise({taken, sweep::plan_devices(request, messages), request.settings, nullptr, begin, show}, messages);
}

}  // namespace convrig::kernel_files
