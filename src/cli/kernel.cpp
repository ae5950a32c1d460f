#include "api/kernel.h"

#include <filesystem>

#include "cli/commands.h"
#include "cli/run_options.h"
#include "cli/source_options.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

class Kernel final : public Command {
 public:
  void declare(Options& options) override {
    declare_source_options(options, request_.sources);
    options.heading("Running");
    options.text("--device", "DEVICE", request_.trials.device, "cuda[:N] (default: a GPU where there is one)");
    declare_trial_options(options, request_.trials);
    options.heading("Output");
    options.text("-o,--output", "FOLDER", folder_, "Where to write the .cu files (default: the current folder)");
  }

  int run(Messages& messages) override {
    if (is_stdout(folder_)) throw Error("-o names a folder, since each problem gets a file");
    require_writable(folder_ + '/');
    api::kernel(
        request_, process::catch_interrupts, [this](const kernel_files::File& file) { save(file); }, messages);
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  void save(const kernel_files::File& file) const {
    std::error_code error;
    if (std::filesystem::create_directories(folder_, error); error)
      throw Error("cannot make {}: {}", folder_, error.message());
    const std::string path = std::filesystem::path(folder_) / file.name;
    write_output(path, file.source);
    write_output("-", printable(fmt::format("{}: {}", path, file.summary)) + '\n');
  }

  api::KernelRequest request_;
  std::string folder_ = ".";
};

}  // namespace

std::unique_ptr<Command> make_kernel() { return std::make_unique<Kernel>(); }

}  // namespace convrig::cli
