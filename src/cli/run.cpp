#include "cli/run.h"

#include "cli/run_options.h"
#include "cli/source_options.h"
#include "process/interrupt.h"
#include "report/progress.h"
#include "run/supervisor.h"

namespace convrig::cli {
namespace {

class Run final : public Command {
 public:
  void declare(Options& options) override {
    sources_.declare(options);
    declare_run_options(options, request_);
    options.heading("Output");
    options.value(
        "--format", "FORMAT",
        [this](const std::string& name) { format_ = parse_named<report::ResultFormat>(name, "--format"); },
        "table (the default) or md, a line a problem; csv or jsonl, a row a kernel");
  }

  int run(Messages& messages) override {
    const Workload workload = sources_.load(messages);
    request_.python = sources_.python();
    sweep(workload, messages);
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  void sweep(const Workload& workload, Messages& messages) const {
    const run::Lane lane = run::open_lane(request_, messages);
    process::catch_interrupts();
    report::TableLayout layout{.entries = workload.entries()};
    for (const auto& runner : lane) {
      for (const Setup& setup : runner->setups()) {
        messages.say(run::describe(setup));
        layout.backends.push_back(setup.backend);
      }
    }
    report::LiveOutput output(format_, std::move(layout), messages);
    run::supervise(workload, lane, [&](const Outcome& outcome) { output.add(outcome); });
    output.finish();
  }

  SourceOptions sources_;
  run::Request request_;
  report::ResultFormat format_ = report::ResultFormat::table;
};

}  // namespace

std::unique_ptr<Command> make_run() { return std::make_unique<Run>(); }

}  // namespace convrig::cli
