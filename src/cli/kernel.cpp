#include "cli/kernel.h"

#include "api/kernel_files/folder.h"
#include "cli/run_options.h"
#include "cli/source_options.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

class Kernel final : public Command {
 public:
  void declare(Options& options) override {
    sources_.declare(options);
    options.heading("Running");
    options.text("--device", "DEVICE", request_.device, "cuda[:N] (default: a GPU where there is one)");
    declare_trial_options(options, request_);
    options.heading("Output");
    options.text("-o,--output", "FOLDER", folder_, "Where to write the .cu files (default: the current folder)");
  }

  int run(Messages& messages) override {
    if (is_stdout(folder_)) throw Error("-o names a folder, since each problem gets a file");
    require_writable(folder_ + '/');
    request_.python = sources_.python();
    const Workload workload = sources_.load(messages);
    process::catch_interrupts();
    kernel_files::write_folder(workload, request_, folder_, messages);
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  SourceOptions sources_;
  sweep::Request request_;
  std::string folder_ = ".";
};

}  // namespace

std::unique_ptr<Command> make_kernel() { return std::make_unique<Kernel>(); }

}  // namespace convrig::cli
