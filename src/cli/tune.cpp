#include "api/tune.h"

#include <algorithm>
#include <csignal>

#include "cli/commands.h"
#include "cli/live_output.h"
#include "cli/next_steps.h"
#include "cli/run_options.h"
#include "cli/source_options.h"
#include "results/compare/variants.h"
#include "results/report/units.h"
#include "results/report/view_text.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"
#include "support/process/python.h"
#include "support/process/shell_words.h"
#include "support/terminal.h"

namespace convrig::cli {
namespace {

double total_before_us(const plan::Decision& decision) {
  return static_cast<double>(decision.entry.count) * decision.torch_us.value_or(0);
}

double total_after_us(const plan::Decision& decision) {
  return decision.kernel ? static_cast<double>(decision.entry.count) * decision.time_us.value_or(0)
                         : total_before_us(decision);
}

// The copies that `--layout a,b` makes are alternatives, so each has a sum of its own.
std::string expected_savings(const std::vector<plan::Decision>& decisions) {
  std::vector<const Entry*> entries;
  entries.reserve(decisions.size());
  for (const plan::Decision& decision : decisions) entries.push_back(&decision.entry);
  const report::Variants variants(entries);
  std::string text;
  for (const std::string& label : variants.labels()) {
    double before_us = 0;
    double after_us = 0;
    int64_t problems = 0;
    int64_t routed = 0;
    for (const plan::Decision& decision : decisions) {
      if (variants.label_of(decision.entry.problem) != label) continue;
      before_us += total_before_us(decision);
      after_us += total_after_us(decision);
      ++problems;
      routed += decision.kernel ? 1 : 0;
    }
    text += paragraph(
        "", fmt::format("Routed{}: {} of {}. Expected saving: {} of the {} that all these calls take ({:.2f}x).",
                        report::in_variant(label), routed, counted(problems, "problem"),
                        (after_us > before_us ? "-" : "") + report::format_time(std::abs(before_us - after_us)),
                        report::format_time(before_us), before_us / after_us));
  }
  return text;
}

// The layers that take PyTorch longest come first.
std::string table_of_decisions(std::vector<plan::Decision> decisions) {
  std::ranges::stable_sort(decisions, std::greater(), total_before_us);
  report::Grid grid{{{.title = "layer", .is_minor = true},
                     {.title = "problem"},
                     {.title = "calls", .is_number = true},
                     {.title = "before", .is_number = true},
                     {.title = "after", .is_number = true},
                     {.title = "kernel", .is_minor = true}}};
  for (const plan::Decision& decision : decisions) {
    const auto& kernel = decision.kernel;
    grid.rows.push_back({{decision.entry.name},
                         {describe(decision.entry.problem)},
                         report::count_cell(decision.entry.count),
                         {report::format_time(decision.torch_us.value_or(0))},
                         {kernel ? report::format_time(decision.time_us.value_or(0)) : "-"},
                         {kernel ? kernel->backend + ' ' + kernel->name + (kernel->takes_bias ? " with bias" : "")
                                 : "PyTorch's own; " + decision.reason}});
  }
  drop_empty_columns(grid);
  return to_terminal(grid, false) + '\n';
}

class Tune final : public Command {
 public:
  void declare(Options& options) override {
    options.text("-o,--output", "FILE", request_.plan_path, "The plan to write, or to add to");
    options.flag("--force", request_.force, "Take the best verified kernel even where PyTorch's own is faster");
    options.heading("A program");
    options.seconds(
        "--duration", [this](double seconds) { request_.duration_s = seconds; },
        "Stop the program this long after its start, and go on to the tuning, as Ctrl-C does");
    declare_source_options(options, request_.sources);
    declare_run_options(options, request_.trials);
  }

  bool take_program(const std::vector<std::string>& words) override {
    request_.program = words;
    return true;
  }

  int run(Messages& messages) override {
    refuse_program_as_source();
    std::optional<LiveOutput> progress;
    const auto begin = [&](const Workload& workload, const sweep::SweepStart& start) {
      for (const std::string& line : start.describe("")) messages.say(line);
      progress.emplace(std::nullopt, report::TableLayout{workload.entries(), start.lineup()}, messages);
    };
    NextSteps steps;
    const auto show = [&](const Outcome& outcome, bool is_new) {
      progress->add(outcome, is_new);
      steps.add(outcome);
    };
    const auto swept = [&] {
      if (progress) progress->finish();
      steps.say({}, request_.sources, request_.trials, messages);
      messages.say("comparing the verified kernels with PyTorch's own");
    };
    const api::Tuned tuned = api::tune(request_, {{process::catch_interrupts, begin, show}, swept}, messages);
    if (tuned.reused > 0) messages.say(fmt::format("the plan already had {}", counted(tuned.reused, "problem")));
    if (!tuned.decisions.empty())
      write_output("-", table_of_decisions(tuned.decisions) + expected_savings(tuned.decisions) +
                            "Next: " + next_command() + '\n');
    if (tuned.signal != 0) {
      std::signal(tuned.signal, SIG_DFL);
      std::raise(tuned.signal);
    }
    return static_cast<int>(messages.exit_code());
  }

 private:
  void refuse_program_as_source() const {
    const std::vector<std::string>& named = request_.sources.named;
    if (request_.program || request_.sources.read.from == "kernelbench") return;
    if (std::ranges::none_of(named, process::is_python_file)) return;
    std::vector<std::string> words{"convrig", "tune", "-o",
                                   request_.plan_path.empty() ? "plan.json" : request_.plan_path, "--"};
    if (process::is_python_file(named.front())) words.emplace_back("python");
    words.insert(words.end(), named.begin(), named.end());
    throw Error("a program goes after --, as in: {}", process::shell_line(words));
  }

  std::string next_command() const {
    std::vector<std::string> words{"convrig", "apply", request_.plan_path, "--"};
    const std::vector<std::string> program = request_.program.value_or(std::vector<std::string>{"PROGRAM"});
    words.insert(words.end(), program.begin(), program.end());
    return process::shell_line(words);
  }

  api::TuneRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_tune() { return std::make_unique<Tune>(); }

}  // namespace convrig::cli
