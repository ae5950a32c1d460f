#include "cli/merge.h"

#include "core/error.h"
#include "store/merge.h"

namespace convrig::cli {
namespace {

class Merge final : public Command {
 public:
  void declare(Options& options) override {
    options.each(
        "RESULTS", "", [this](const std::string& path) { inputs_.push_back(path); }, "A store, or a folder of them");
    options.text("-o,--output", "FILE", output_, "The store to add them to; it is made if need be");
  }

  int run(Messages& messages) override {
    if (inputs_.empty()) throw Error("name the stores to merge");
    if (output_.empty()) throw Error("name the store to merge into, with -o FILE");
    store::merge_stores(inputs_, output_, messages);
    return static_cast<int>(messages.exit_code());
  }

 private:
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_merge() { return std::make_unique<Merge>(); }

}  // namespace convrig::cli
