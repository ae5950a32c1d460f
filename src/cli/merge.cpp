#include "cli/merge.h"

#include "api/results_source.h"
#include "results/store/merge.h"
#include "support/error.h"

namespace convrig::cli {
namespace {

class Merge final : public Command {
 public:
  void declare(Options& options) override {
    options.each(
        "RESULTS", "", [this](const std::string& path) { inputs_.push_back(path); },
        "A store, a folder of them, or run's JSON Lines or CSV");
    options.text("-o,--output", "FILE", output_, "The store to add them to; it is made if need be");
  }

  int run(Messages& messages) override {
    if (inputs_.empty()) throw Error("name the stores to merge");
    if (output_.empty()) throw Error("name the store to merge into, with -o FILE");
    const auto read_rows = [&](const std::string& path) { return recorded_outcomes({path}, messages); };
    store::merge_stores(inputs_, output_, read_rows, messages);
    return static_cast<int>(messages.exit_code());
  }

 private:
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_merge() { return std::make_unique<Merge>(); }

}  // namespace convrig::cli
