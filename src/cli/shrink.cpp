#include "cli/shrink.h"

#include "cli/answer_options.h"
#include "cli/results_source.h"
#include "cli/run_options.h"
#include "cli/source_options.h"
#include "core/output_file.h"
#include "process/interrupt.h"
#include "shrink/session.h"

namespace convrig::cli {
namespace {

class Shrink final : public Command {
 public:
  void declare(Options& options) override {
    sources_.declare(options);
    declare_run_options(options, request_);
    options.heading("Output");
    options.text("-o,--output", "FILE", path_, "Where to write the bug reports, in Markdown (default: stdout)");
    options.flag("--jsonl", as_rows_, "Write each smallest problem's result row instead");
  }

  int run(Messages& messages) override {
    refuse_to_overwrite(path_, sources_.named());
    require_writable(path_);
    request_.python = sources_.python();
    const std::vector<Outcome> recorded = recorded_outcomes(sources_.named(), messages);
    const Workload workload = sources_.load(messages);
    process::catch_interrupts();
    const std::vector<report::BugReport> bugs = shrink::shrink_all(workload, recorded, request_, messages);
    if (!bugs.empty()) write_output(path_, report::write_bug_reports(bugs, as_rows_));
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  SourceOptions sources_;
  run::Request request_;
  std::string path_;
  bool as_rows_ = false;
};

}  // namespace

std::unique_ptr<Command> make_shrink() { return std::make_unique<Shrink>(); }

}  // namespace convrig::cli
