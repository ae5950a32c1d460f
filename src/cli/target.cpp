#include "cli/target.h"

#include "cli/session_options.h"
#include "cli/store_options.h"
#include "core/csv_text.h"
#include "core/output_file.h"
#include "models/results/cells.h"
#include "models/target.h"
#include "process/interrupt.h"
#include "report/printer.h"

namespace convrig::cli {
namespace {

std::string laid_out(const models::Cells& cells, bool markdown) {
  std::vector<size_t> widths(cells[0].size());
  for (const auto& row : cells) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : cells) {
    std::vector<std::string> padded;
    for (size_t i = 0; i < row.size(); ++i) padded.push_back(fmt::format("{:{}}", printable(row[i]), widths[i]));
    text += markdown ? "| " + join(padded, " | ") + " |\n" : std::string(trim(join(padded, "  "))) + '\n';
    if (markdown && &row == cells.data()) text += "|" + join(std::vector<std::string>(row.size(), "---"), "|") + "|\n";
  }
  return text;
}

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
    declare_score_options(options, options_.tolerance, scores_);
    options.flag("--layers", options_.session.layers,
                 "Require layers; a reference that has them is always held to them");
    options.text("--scripts-dir", "FOLDER", options_.scripts_dir,
                 "For the script of a diverging convolution (default: convrig-scripts)");
    options.value(
        "--format", "FORMAT",
        [this](const std::string& text) { format_ = parse_named<report::ResultFormat>(text, "--format"); },
        "table (the default), csv, jsonl or md");
    store_.declare(options);
  }

  int run(Messages& messages) override {
    check_session_options(options_.session);
    if (store_.submits()) return store_.submit(messages, "", [&] { models::Session(options_.session, messages); });
    const std::unique_ptr<store::Store> store = store_.open();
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
  void add(models::ModelResult result) {
    if (format_ == report::ResultFormat::jsonl) write_output("-", to_json(to_record(result)) + '\n');
    if (format_ == report::ResultFormat::csv) {
      if (results_.empty()) write_output("-", join(models::kModelResultKeys, ",") + '\n');
      write_output("-", csv_row(to_record(result), models::kModelResultKeys));
    }
    results_.push_back(std::move(result));
  }

  void finish(Messages& messages) const {
    if (results_.empty()) return;
    const std::vector<models::Score> scores = scores_of(results_, scores_);
    const bool markdown = format_ == report::ResultFormat::md;
    if (markdown || format_ == report::ResultFormat::table) {
      write_output("-", laid_out(result_cells(results_), markdown) +
                            (scores.empty() ? "" : '\n' + laid_out(score_cells(scores), markdown)));
    } else {
      for (const models::Score& score : scores)
        messages.say(fmt::format("S({0}) = {1:.6f}, ES({0}) = {2:.6f}", score.t, score.s, score.es));
    }
    messages.say(count_verdicts(results_));
  }

  models::TargetOptions options_;
  models::ScoreOptions scores_;
  report::ResultFormat format_ = report::ResultFormat::table;
  StoreOptions store_;
  std::vector<models::ModelResult> results_;
};

}  // namespace

std::unique_ptr<Command> make_target() { return std::make_unique<Target>(); }

}  // namespace convrig::cli
