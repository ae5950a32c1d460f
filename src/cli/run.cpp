#include "api/run.h"

#include "cli/commands.h"
#include "cli/live_output.h"
#include "cli/next_steps.h"
#include "cli/run_options.h"
#include "cli/source_options.h"
#include "cli/store_options.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

class Run final : public Command {
 public:
  void declare(Options& options) override {
    declare_source_options(options, request_.sources);
    declare_run_options(options, request_.trials);
    options.flag("--dry-run", dry_run_, "Only print the commands that would start these programs");
    declare_store_options(options, request_.storage);
    options.heading("Output");
    options.value(
        "--format", "FORMAT",
        [this](const std::string& name) { format_ = parse_named<report::ResultFormat>(name, "--format"); },
        "table (the default) or md, with a line for each problem; csv or jsonl, with a row for each kernel");
    options.suggest(kNames<report::ResultFormat>);
  }

  int run(Messages& messages) override {
    if (dry_run_) {
      write_output("-", api::dry_run(request_, messages));
    } else if (request_.storage.submits()) {
      return print_job(api::submit_run(request_, messages), messages);
    } else {
      run_here(messages);
    }
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  void run_here(Messages& messages) const {
    std::optional<LiveOutput> output;
    const auto begin = [&](const Workload& workload, const sweep::SweepStart& start) {
      for (const std::string& line : start.describe(request_.storage.path)) messages.say(line);
      output.emplace(format_, report::TableLayout{workload.entries(), start.lineup()}, messages);
    };
    NextSteps steps;
    const auto show = [&](const Outcome& outcome, bool is_new) {
      output->add(outcome, is_new);
      steps.add(outcome);
    };
    api::run(request_, {process::catch_interrupts, begin, show}, messages);
    if (output) output->finish();
    // A Slurm task's results reach the store only when they are merged.
    const bool is_stored = !request_.storage.path.empty() && !request_.storage.task;
    steps.say(is_stored ? std::vector{request_.storage.path} : std::vector<std::string>(), request_.sources,
              request_.trials, messages);
  }

  api::RunRequest request_;
  bool dry_run_ = false;
  report::ResultFormat format_ = report::ResultFormat::table;
};

}  // namespace

std::unique_ptr<Command> make_run() { return std::make_unique<Run>(); }

}  // namespace convrig::cli
