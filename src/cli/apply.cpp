#include "api/apply.h"

#include <csignal>

#include "cli/commands.h"
#include "support/process/shell_words.h"

namespace convrig::cli {
namespace {

class Apply final : public Command {
 public:
  void declare(Options& options) override {
    options.text("PLAN", "FILE", request_.plan_path, "A plan that 'convrig tune' wrote");
    options.flag("--check", request_.check, "Compare each routed layer's first calls with PyTorch's own results");
  }

  bool take_program(const std::vector<std::string>& words) override {
    request_.program = words;
    return true;
  }

  int run(Messages& messages) override {
    const api::Applied applied = api::apply(request_, messages);
    std::vector<std::string> cure{"convrig", "tune", "-o", request_.plan_path, "--"};
    cure.insert(cure.end(), request_.program.begin(), request_.program.end());
    if (applied.totals.counts.empty() && !applied.obstacle.empty()) {
      messages.say("routed nothing: " + applied.obstacle);
    } else {
      for (const std::string& line : applied.totals.describe(process::shell_line(cure))) messages.say(line);
    }
    const bool differed = applied.totals.of(plan::Fate::differed) > 0;
    if (request_.check && !differed && applied.totals.of(plan::Fate::routed) > 0)
      messages.say("every checked call agreed with PyTorch");
    // This is how a calling shell learns to stop its loop on Ctrl-C.
    if (applied.ending.signal != 0) std::raise(applied.ending.signal);
    return differed ? static_cast<int>(ExitCode::wrong) : applied.ending.exit_code;
  }

 private:
  api::ApplyRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_apply() { return std::make_unique<Apply>(); }

}  // namespace convrig::cli
