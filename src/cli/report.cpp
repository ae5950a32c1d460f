#include "api/report.h"

#include "api/overwriting.h"
#include "cli/commands.h"
#include "cli/next_steps.h"
#include "cli/report_options.h"
#include "cli/score_options.h"
#include "models/report/model_report.h"
#include "support/output_file.h"

namespace convrig::cli {
namespace {

class Report final : public Command {
 public:
  void declare(Options& options) override {
    options.each(
        "RESULTS", "", [this](const std::string& path) { request_.paths.push_back(path); },
        "A store, JSON Lines or CSV of results, a folder of those, a trace or log with times, or a GraphNet log");
    options.each(
        "--only", "TEXT", [this](const std::string& word) { request_.only.push_back(word); },
        "Keep the results of this back end, device, library or cache mode");
    output_.declare(options);
    options.heading("Banning cuDNN's engines and MIOpen's solvers");
    options.text("--errata", "FILE", errata_path_,
                 "Ban the wrong kernels: rules for CUDNN_ERRATA_JSON_FILE, or a shell file for MIOpen");
    options.flag("--ban-imprecise", errata_.imprecise, "Ban the kernels that are only close, too");
    options.value(
        "--ban-slow", "FACTOR",
        [this](const std::string& text) { errata_.slow_factor = report::parse_slow_factor(text); },
        "Ban defaults that take over FACTOR times the best kernel's time, too");
    options.heading("Whole models");
    scoring_.declare(options);
  }

  int run(Messages& messages) override {
    if (request_.paths.empty())
      throw Error("name the results: a store, or the JSON Lines or CSV that 'convrig run' wrote");
    if (errata_path_.empty() && (errata_.imprecise || errata_.slow_factor))
      throw Error("--ban-imprecise and --ban-slow need --errata FILE");
    api::refuse_to_overwrite_results(errata_path_, request_.paths);
    const report::ReportFormat format = output_.format(request_.paths);
    api::refuse_to_overwrite_results(scoring_.path, request_.paths);
    request_.tolerance = scoring_.tolerance;
    request_.needs_models = !scoring_.path.empty();
    if (!errata_path_.empty()) request_.errata = errata_;
    const auto [runs, errata, models] = api::report(request_, messages);
    if (runs.empty()) return report_models(models, format, messages);
    if (!errata_path_.empty()) write_output(errata_path_, errata);
    if (errata_path_.empty() || output_.to_file()) output_.write(report::write_report(runs, format, output_.colour()));
    if (output_.to_file()) messages.say("wrote " + output_.path());
    name_gaps(runs, format, messages);
    say_next_steps(runs, request_.paths, messages);
    return static_cast<int>(report::holds_wrong_result(runs) ? ExitCode::wrong : messages.exit_code());
  }

 private:
  // Rows state each kernel's status themselves, and scripts fetch them while a sweep is still running.
  static void name_gaps(const std::vector<report::Run>& runs, report::ReportFormat format, Messages& messages) {
    const bool as_rows = format == report::ReportFormat::csv || format == report::ReportFormat::jsonl;
    const std::vector<std::string> gaps = report::describe_gaps(runs);
    for (const std::string& gap : gaps)
      as_rows ? messages.warn("the results lack " + gap) : messages.left_out("of the results", gap);
    if (as_rows && !gaps.empty())
      messages.say("rows leave the exit status alone; without --format, 'convrig report' exits with 3 for this");
  }

  int report_models(const std::vector<models::ModelSet>& sets, report::ReportFormat format, Messages& messages) const {
    output_.write(report::write_model_report(sets, scoring_.scores, format, output_.colour()));
    if (output_.to_file()) messages.say("wrote " + output_.path());
    scoring_.write_scores(sets);
    const ExitCode code = report::exit_code_of(sets);
    return static_cast<int>(code == ExitCode::ok ? messages.exit_code() : code);
  }

  api::ReportRequest request_;
  ReportOptions output_;
  std::string errata_path_;
  report::ErrataOptions errata_;
  ScoringOptions scoring_;
};

}  // namespace

std::unique_ptr<Command> make_report() { return std::make_unique<Report>(); }

}  // namespace convrig::cli
