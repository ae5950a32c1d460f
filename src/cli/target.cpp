#include "cli/target.h"

#include "cli/score_options.h"
#include "cli/session_options.h"
#include "cli/store_options.h"
#include "models/report/model_rows.h"
#include "models/report/model_view.h"
#include "models/target.h"
#include "results/report/live/printer.h"
#include "results/report/view_text.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"

namespace convrig::cli {
namespace {

class Target final : public Command {
 public:
  void declare(Options& options) override {
    declare_sample_options(options, options_.session);
    options.heading("Running; what is not given is as in the reference");
    options.text("--device", "NAME", options_.device, "Any that the framework knows: cpu, xpu, npu:1 (default: cuda)");
    options.text("--compiler", "NAME", options_.compiler, "nope, inductor, cinn, or another back end of torch.compile");
    options.value(
        "--config", "JSON", [this](const std::string& text) { options_.config = models::parse_config(text); },
        "torch.compile's mode, options, fullgraph and dynamic; plain or base64");
    options.value(
        "--op-lib", "NAME",
        [this](const std::string& text) { options_.op_lib = text == "origin" ? text : models::parse_op_lib(text); },
        "PyTorch's operators: default (the default), flaggems, or origin for the reference's");
    options.integer(
        "--warmup", 0, [this](int64_t calls) { options_.warmup = calls; }, "Calls before the timed ones");
    options.integer(
        "--trials", 1, [this](int64_t calls) { options_.trials = calls; }, "Timed calls");
    declare_worker_options(options, options_.session);
    options.heading("Judging");
    scoring_.declare(options);
    options.flag("--layers", options_.session.layers,
                 "Require layers; a reference that has them is always held to them");
    options.text("--scripts-dir", "FOLDER", options_.scripts_dir,
                 "For the script of a diverging convolution (default: convrig-scripts)");
    options.value(
        "--format", "FORMAT",
        [this](const std::string& text) { format_ = parse_named<report::ResultFormat>(text, "--format"); },
        "table (the default), csv, jsonl or md");
    options.suggest(kNames<report::ResultFormat>);
    store_.declare(options);
  }

  int run(Messages& messages) override {
    check_session_options(options_.session);
    if (store_.submits()) {
      const models::Session checked(options_.session, messages);
      return store_.submit(messages);
    }
    const std::unique_ptr<store::Store> store = store_.open();
    options_.tolerance = scoring_.tolerance.value_or(options_.tolerance);
    process::catch_interrupts();
    try {
      models::check_target(options_, store.get(), messages,
                           [this](models::ModelResult result) { add(std::move(result)); });
    } catch (const std::exception&) {
      finish(messages);
      throw;
    }
    finish(messages);
    if (store) store->flush();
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
  }

  models::TargetOptions options_;
  ScoringOptions scoring_;
  report::ResultFormat format_ = report::ResultFormat::table;
  StoreOptions store_;
  models::ModelSet set_;
};

}  // namespace

std::unique_ptr<Command> make_target() { return std::make_unique<Target>(); }

}  // namespace convrig::cli
