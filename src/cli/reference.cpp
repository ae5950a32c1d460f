#include "api/models.h"
#include "cli/commands.h"
#include "cli/session_options.h"
#include "cli/store_options.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

class Reference final : public Command {
 public:
  void declare(Options& options) override {
    models::RunSettings& settings = request_.settings;
    declare_sample_options(options, request_.session);
    options.heading("Running");
    options.text("--device", "NAME", settings.device, "Any that the framework knows: cpu, xpu, npu:1 (default: cuda)");
    options.text("--compiler", "NAME", settings.compiler,
                 "nope for none, or MODULE:FUNCTION (default: inductor for PyTorch, cinn for Paddle)");
    options.value(
        "--config", "JSON", [&settings](const std::string& text) { settings.config = models::parse_config(text); },
        "torch.compile's mode, options, fullgraph and dynamic; plain or base64");
    options.value(
        "--op-lib", "NAME", [&settings](const std::string& text) { settings.op_lib = models::parse_op_lib(text); },
        "PyTorch's operators: default or flaggems");
    options.integer(
        "--warmup", 0, [&settings](int64_t calls) { settings.warmup = calls; },
        "Calls before the timed ones (default: 5)");
    options.integer(
        "--trials", 1, [&settings](int64_t calls) { settings.trials = calls; }, "Timed calls (default: 10)");
    const auto take_seed = [&settings](int64_t seed) {
      if (seed > UINT32_MAX) throw Error("--seed is {}; NumPy takes at most {}", seed, UINT32_MAX);
      settings.seed = static_cast<uint32_t>(seed);
    };
    options.integer("--seed", 0, take_seed, "The seed of the inputs (default: 123)");
    options.flag("--layers", request_.session.layers, "Also keep a fingerprint of each operation's output");
    declare_worker_options(options, request_.session);
    options.heading("Long runs");
    options.flag("--resume", request_.resume, "Keep the references that an equal run has finished");
    declare_slurm_options(options, request_.storage);
  }

  int run(Messages& messages) override {
    if (request_.storage.submits()) return print_job(api::submit_reference(request_, messages), messages);
    api::reference(request_, process::catch_interrupts, messages);
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  api::ReferenceRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_reference() { return std::make_unique<Reference>(); }

}  // namespace convrig::cli
