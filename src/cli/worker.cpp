#include "harness/runners/plugin/worker/worker.h"

#include "cli/commands.h"

namespace convrig::cli {
namespace {

class BeWorker final : public Command {
 public:
  void declare(Options& /*options*/) override {}
  int run(Messages& /*messages*/) override { runners::plugin::be_worker(); }
};

}  // namespace

std::unique_ptr<Command> make_worker() { return std::make_unique<BeWorker>(); }

}  // namespace convrig::cli
