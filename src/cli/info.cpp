#include "api/info.h"

#include "cli/commands.h"
#include "support/output_file.h"
#include "support/process/python.h"

namespace convrig::cli {
namespace {

class Info final : public Command {
 public:
  void declare(Options& options) override {
    options.text("--cudnn", "PATH", request_.cudnn_path, "libcudnn.so.9 or its folder");
    options.text("--python", "PATH", request_.python, process::kPythonHelp);
  }

  int run(Messages& /*messages*/) override {
    write_output("-", api::inventory(request_));
    return 0;
  }

 private:
  sweep::Request request_;
};

}  // namespace

std::unique_ptr<Command> make_info() { return std::make_unique<Info>(); }

}  // namespace convrig::cli
