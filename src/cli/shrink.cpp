#include "api/shrink.h"

#include "api/overwriting.h"
#include "cli/commands.h"
#include "cli/run_options.h"
#include "cli/source_options.h"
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
    declare_source_options(options, request_.sources);
    declare_run_options(options, request_.trials);
    options.heading("Output");
    options.value(
        "--format", "md|jsonl", [this](const std::string& text) { format_ = parse_named<BugFormat>(text, "--format"); },
        "Bug reports, or each smallest problem's result row (default: by extension, or md)");
    options.text("-o,--output", "FILE", path_, "Where to write (default: stdout)");
  }

  int run(Messages& messages) override {
    api::refuse_to_overwrite_sources(path_, request_.sources.named);
    require_writable(path_);
    const std::vector<report::BugReport> bugs = api::shrink(request_, process::catch_interrupts, messages);
    const bool as_rows = format_ ? format_ == BugFormat::jsonl : to_lower(path_).ends_with(".jsonl");
    if (!bugs.empty()) write_output(path_, report::write_bug_reports(bugs, as_rows));
    if (!bugs.empty() && !is_stdout(path_))
      messages.say(fmt::format("wrote {} to {}", counted(std::ssize(bugs), "report"), path_));
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  api::ShrinkRequest request_;
  std::string path_;
  std::optional<BugFormat> format_;
};

}  // namespace

std::unique_ptr<Command> make_shrink() { return std::make_unique<Shrink>(); }

}  // namespace convrig::cli
