#include "cli/reference.h"

#include "cli/session_options.h"
#include "cli/store_options.h"
#include "models/reference.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

class Reference final : public Command {
 public:
  void declare(Options& options) override {
    models::RunSettings& settings = options_.settings;
    declare_sample_options(options, options_.session);
    options.heading("Running");
    options.text("--device", "NAME", settings.device, "Any that the framework knows: cpu, xpu, npu:1 (default: cuda)");
    options.text("--compiler", "NAME", settings.compiler,
                 "nope for none (default: inductor for PyTorch, cinn for Paddle)");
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
    options.integer("--seed", 0, take_seed, "Of the inputs (default: 123)");
    options.flag("--layers", options_.session.layers, "Also keep a fingerprint of each operation's output");
    declare_worker_options(options, options_.session);
    options.heading("Long runs");
    options.flag("--resume", options_.resume, "Keep the references that an equal run has finished");
    store_.declare_slurm(options);
  }

  int run(Messages& messages) override {
    check_session_options(options_.session);
    if (store_.submits()) {
      const models::Session checked(options_.session, messages);
      models::prepare_reference_folder(options_.session.reference_dir);
      return store_.submit(messages, options_.session.reference_dir + "/slurm");
    }
    store_.open();  // It refuses sbatch's options without --slurm.
    process::catch_interrupts();
    models::make_references(options_, messages);
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  models::ReferenceOptions options_;
  StoreOptions store_;
};

}  // namespace

std::unique_ptr<Command> make_reference() { return std::make_unique<Reference>(); }

}  // namespace convrig::cli
