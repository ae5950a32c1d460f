#include "api/merge.h"

#include "cli/commands.h"

namespace convrig::cli {
namespace {

class Merge final : public Command {
 public:
  void declare(Options& options) override {
    options.each(
        "RESULTS", "", [this](const std::string& path) { request_.inputs.push_back(path); },
        "A store, a folder of them, or run's JSON Lines or CSV");
    options.text("-o,--output", "FILE", request_.store, "The store to add them to; it is made if need be");
  }

  int run(Messages& messages) override {
    api::merge(request_, messages);
    return static_cast<int>(messages.exit_code());
  }

 private:
  api::MergeRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_merge() { return std::make_unique<Merge>(); }

}  // namespace convrig::cli
