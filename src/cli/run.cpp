#include "cli/run.h"

#include "cli/run_options.h"
#include "cli/source_options.h"
#include "cli/store_options.h"
#include "harness/slurm/shared_workload.h"
#include "harness/sweep/dry_run.h"
#include "harness/sweep/supervisor.h"
#include "results/report/live/progress.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

class Run final : public Command {
 public:
  void declare(Options& options) override {
    sources_.declare(options);
    declare_run_options(options, request_);
    options.flag("--dry-run", dry_run_, "Only print the programs' commands");
    store_.declare(options);
    options.heading("Output");
    options.value(
        "--format", "FORMAT",
        [this](const std::string& name) { format_ = parse_named<report::ResultFormat>(name, "--format"); },
        "table (the default) or md, a line a problem; csv or jsonl, a row a kernel");
    options.suggest(kNames<report::ResultFormat>);
  }

  int run(Messages& messages) override {
    const Workload workload =
        store_.task() ? slurm::load_for_task(store_.path(), *store_.task(), messages) : sources_.load(messages);
    request_.python = sources_.python();
    request_.problems = std::ssize(workload.entries());
    if (dry_run_) {
      write_output("-", sweep::dry_run(workload, request_, messages));
    } else if (store_.submits()) {
      return store_.submit(messages, "", [&] { slurm::save_for_tasks(workload, store_.path()); });
    } else {
      sweep(workload, messages);
    }
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  void sweep(const Workload& workload, Messages& messages) const {
    const std::unique_ptr<store::Store> store = store_.open();
    std::vector<sweep::DevicePlan> devices = sweep::plan_devices(request_, messages);
    process::catch_interrupts();
    std::optional<report::LiveOutput> output;
    const auto begin = [&](const sweep::SweepStart& start) {
      for (const std::string& line : start.describe(store_.path())) messages.say(line);
      output.emplace(format_, report::TableLayout{workload.entries(), start.backends()}, messages);
    };
    const auto show = [&](const Outcome& outcome, bool is_new) { output->add(outcome, is_new); };
    sweep::supervise({workload, std::move(devices), request_.settings, store.get(), begin, show}, messages);
    if (output) output->finish();
  }

  SourceOptions sources_;
  StoreOptions store_;
  sweep::Request request_;
  bool dry_run_ = false;
  report::ResultFormat format_ = report::ResultFormat::table;
};

}  // namespace

std::unique_ptr<Command> make_run() { return std::make_unique<Run>(); }

}  // namespace convrig::cli
