#include "cli/shrink.h"

#include "api/overwriting.h"
#include "api/results_source.h"
#include "cli/run_options.h"
#include "cli/source_options.h"
#include "harness/shrink/session.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
enum class BugFormat { md, jsonl };
}  // namespace convrig::cli

template <>
inline constexpr auto convrig::kNames<convrig::cli::BugFormat> = std::to_array<std::string_view>({"md", "jsonl"});

namespace convrig::cli {
namespace {

class Shrink final : public Command {
 public:
  void declare(Options& options) override {
    sources_.declare(options);
    declare_run_options(options, request_);
    options.heading("Output");
    options.value(
        "--format", "md|jsonl", [this](const std::string& text) { format_ = parse_named<BugFormat>(text, "--format"); },
        "Bug reports, or each smallest problem's result row (default: by extension, or md)");
    options.text("-o,--output", "FILE", path_, "Where to write (default: stdout)");
  }

  int run(Messages& messages) override {
    refuse_to_overwrite_sources(path_, sources_.named());
    require_writable(path_);
    request_.python = sources_.python();
    const std::vector<Outcome> recorded = recorded_outcomes(sources_.named(), messages);
    const Workload workload = sources_.load(messages);
    process::catch_interrupts();
    const std::vector<report::BugReport> bugs = shrink::shrink_all(workload, recorded, request_, messages);
    const bool as_rows = format_ ? format_ == BugFormat::jsonl : to_lower(path_).ends_with(".jsonl");
    if (!bugs.empty()) write_output(path_, report::write_bug_reports(bugs, as_rows));
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  SourceOptions sources_;
  sweep::Request request_;
  std::string path_;
  std::optional<BugFormat> format_;
};

}  // namespace

std::unique_ptr<Command> make_shrink() { return std::make_unique<Shrink>(); }

}  // namespace convrig::cli
