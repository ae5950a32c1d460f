#include "cli/report.h"

#include "api/overwriting.h"
#include "api/results_source.h"
#include "cli/report_options.h"
#include "cli/score_options.h"
#include "results/report/errata.h"
#include "support/output_file.h"

namespace convrig::cli {
namespace {

class Report final : public Command {
 public:
  void declare(Options& options) override {
    options.each(
        "RESULTS", "", [this](const std::string& path) { paths_.push_back(path); },
        "A store, JSON Lines or CSV of results, a folder of those, a trace or log with times, or a GraphNet log");
    options.each(
        "--only", "TEXT", [this](const std::string& word) { only_.push_back(word); },
        "Keep the results of this back end, device, library or cache mode");
    output_.declare(options);
    options.heading("Banning cuDNN's engines in PyTorch");
    options.text("--errata", "FILE", errata_path_, "Write rules that ban the wrong plans, for CUDNN_ERRATA_JSON_FILE");
    options.flag("--ban-imprecise", errata_.imprecise, "Ban the plans that are only close, too");
    options.value(
        "--ban-slow", "FACTOR",
        [this](const std::string& text) { errata_.slow_factor = report::parse_slow_factor(text); },
        "Ban defaults that take over FACTOR times the best plan's time, too");
    options.heading("Whole models");
    scoring_.declare(options);
  }

  int run(Messages& messages) override {
    if (paths_.empty()) throw Error("name the results: a store, or the JSON Lines or CSV that 'convrig run' wrote");
    if (errata_path_.empty() && (errata_.imprecise || errata_.slow_factor))
      throw Error("--ban-imprecise and --ban-slow need --errata FILE");
    refuse_to_overwrite_results(errata_path_, paths_);
    const report::ReportFormat format = output_.format(paths_);
    refuse_to_overwrite_results(scoring_.path, paths_);
    report::ModelCollector whole_models(only_, scoring_.tolerance, messages);
    const std::vector<report::Run> runs = load_runs(paths_, only_, messages, &whole_models);
    if (runs.empty()) return report_models(whole_models.sets(), format, messages);
    if (!scoring_.path.empty()) throw Error("--scores needs whole models' results, and these are kernels'");
    for (const models::ModelSet& set : whole_models.sets()) {
      messages.left_out(set.name, "whole models are reported apart from kernels; choose them with --only");
    }
    if (!errata_path_.empty()) write_output(errata_path_, report::write_errata(runs, errata_, messages));
    if (errata_path_.empty() || output_.to_file()) output_.write(report::write_report(runs, format, output_.colour()));
    return static_cast<int>(report::holds_wrong_result(runs) ? ExitCode::wrong : messages.exit_code());
  }

 private:
  int report_models(const std::vector<models::ModelSet>& sets, report::ReportFormat format, Messages& messages) const {
    if (!errata_path_.empty()) throw Error("--errata needs kernels' results, and these are whole models'");
    output_.write(report::write_model_report(sets, scoring_.scores, format, output_.colour()));
    scoring_.write_scores(sets);
    const ExitCode code = report::exit_code_of(sets);
    return static_cast<int>(code == ExitCode::ok ? messages.exit_code() : code);
  }

  std::vector<std::string> paths_;
  std::vector<std::string> only_;
  ReportOptions output_;
  std::string errata_path_;
  report::ErrataOptions errata_;
  ScoringOptions scoring_;
};

}  // namespace

std::unique_ptr<Command> make_report() { return std::make_unique<Report>(); }

}  // namespace convrig::cli
