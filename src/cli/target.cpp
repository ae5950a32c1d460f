#include <algorithm>

#include "api/models.h"
#include "cli/commands.h"
#include "cli/score_options.h"
#include "cli/session_options.h"
#include "cli/store_options.h"
#include "models/report/model_rows.h"
#include "models/report/model_view.h"
#include "results/report/live/printer.h"
#include "results/report/view_text.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

bool is_wrong_at_unknown_layer(const models::ModelResult& result) {
  return result.verdict == models::ModelVerdict::wrong && !result.layer && !result.layers_compared;
}

class Target final : public Command {
 public:
  void declare(Options& options) override {
    declare_sample_options(options, request_.session);
    options.heading("Running; what is not given is as in the reference");
    options.text("--device", "NAME", request_.device, "Any that the framework knows: cpu, xpu, npu:1 (default: cuda)");
    options.text("--compiler", "NAME", request_.compiler,
                 "nope, inductor, cinn, another back end of torch.compile, or MODULE:FUNCTION");
    options.value(
        "--config", "JSON", [this](const std::string& text) { request_.config = models::parse_config(text); },
        "torch.compile's mode, options, fullgraph and dynamic; plain or base64");
    options.value(
        "--op-lib", "NAME",
        [this](const std::string& text) { request_.op_lib = text == "origin" ? text : models::parse_op_lib(text); },
        "PyTorch's operators: default (the default), flaggems, or origin for the reference's");
    options.integer(
        "--warmup", 0, [this](int64_t calls) { request_.warmup = calls; }, "Calls before the timed ones");
    options.integer(
        "--trials", 1, [this](int64_t calls) { request_.trials = calls; }, "Timed calls");
    declare_worker_options(options, request_.session);
    options.heading("Judging");
    scoring_.declare(options);
    options.flag("--layers", request_.session.layers,
                 "Require a reference made with --layers. Layers that a reference has are always compared");
    options.flag("--no-blind", request_.refuse_blind,
                 "Count a model that would pass with its input zeroed as not comparable");
    options.text("--scripts-dir", "FOLDER", request_.scripts_dir,
                 "For the script of a diverging convolution (default: convrig-scripts)");
    options.value(
        "--format", "FORMAT",
        [this](const std::string& text) { format_ = parse_named<report::ResultFormat>(text, "--format"); },
        "table (the default), csv, jsonl or md");
    options.suggest(kNames<report::ResultFormat>);
    declare_store_options(options, request_.storage);
  }

  int run(Messages& messages) override {
    if (request_.storage.submits()) return print_job(api::submit_target(request_, messages), messages);
    request_.tolerance = scoring_.tolerance.value_or(request_.tolerance);
    try {
      api::target(
          request_, process::catch_interrupts, [this](models::ModelResult result) { add(std::move(result)); },
          messages);
    } catch (const std::exception&) {
      finish(messages);
      throw;
    }
    finish(messages);
    process::end_if_interrupted();
    return static_cast<int>(messages.exit_code());
  }

 private:
  bool writes_rows() const { return format_ == report::ResultFormat::csv || format_ == report::ResultFormat::jsonl; }

  void add(models::ModelResult result) {
    const bool as_csv = format_ == report::ResultFormat::csv;
    if (as_csv && set_.results.empty()) write_output("-", report::model_csv_header());
    if (writes_rows()) write_output("-", report::model_row(result, as_csv));
    set_.results.push_back(std::move(result));
  }

  void finish(Messages& messages) const {
    if (set_.results.empty()) return;
    if (writes_rows()) {
      messages.say(report::count_verdicts(set_.results));
      for (const std::string& line : report::score_lines(scores_of(set_.results, scoring_.scores))) messages.say(line);
    } else {
      const report::View view = report::model_view(set_, scoring_.scores);
      write_output("-", format_ == report::ResultFormat::md ? to_markdown(view) : to_terminal(view, false));
    }
    scoring_.write_scores({set_});
    if (std::ranges::any_of(set_.results, is_wrong_at_unknown_layer))
      messages.say("to find the first layer that diverges: run 'convrig reference' again with --layers, and then this");
  }

  api::TargetRequest request_;
  ScoringOptions scoring_;
  report::ResultFormat format_ = report::ResultFormat::table;
  models::ModelSet set_;
};

}  // namespace

std::unique_ptr<Command> make_target() { return std::make_unique<Target>(); }

}  // namespace convrig::cli
