#include "results/report/miopen_cures.h"

#include <algorithm>
#include <map>

#include "results/compare/significance.h"
#include "results/report/reproductions.h"
#include "results/report/units.h"
#include "support/process/shell_words.h"
#include "workloads/formats/miopen/solvers.h"

namespace convrig::report {
namespace {

using formats::miopen::SolverSwitch;
using formats::miopen::switch_of;

// A report offers a cure for a default that takes this many times the best solver's time.
constexpr double kSlowSolverFactor = 1.5;
constexpr size_t kMostCures = 5;

// The worst comes first.
enum class Complaint { wrong, imprecise, slow };

struct FaultySolver {
  Complaint complaint = Complaint::wrong;
  const Outcome* outcome = nullptr;  // The first on which it is so.
  const Result* result = nullptr;
  int64_t problems = 0;
  bool is_a_default = false;
};

std::optional<Complaint> complaint_of(const Outcome& outcome, const Result& result, const ErrataOptions& options) {
  if (result.verdict == Verdict::wrong) return Complaint::wrong;
  if (result.verdict == Verdict::close && options.imprecise) return Complaint::imprecise;
  const Result* best = outcome.best_of(kMiopenBackend);
  if (!options.slow_factor || !result.is_default || !result.may_be_best() || best == nullptr) return std::nullopt;
  if (judge_shift(*best->timing, *result.timing, *options.slow_factor - 1) == Shift::slower) return Complaint::slow;
  return std::nullopt;
}

std::vector<FaultySolver> faulty_solvers(const Run& run, const ErrataOptions& options) {
  std::map<std::string_view, FaultySolver> by_name;
  for (const Outcome& outcome : run.outcomes) {
    for (const Result& result : outcome.results) {
      if (result.backend != kMiopenBackend || result.kernel.empty()) continue;
      const auto complaint = complaint_of(outcome, result, options);
      if (!complaint) continue;
      FaultySolver& solver = by_name[result.kernel];
      if (solver.problems == 0 || *complaint < solver.complaint) solver = {*complaint, &outcome, &result};
      if (*complaint != solver.complaint) continue;
      ++solver.problems;
      solver.is_a_default = solver.is_a_default || result.is_default;
    }
  }
  std::vector<FaultySolver> solvers;
  solvers.reserve(by_name.size());
  for (const auto& [solver_name, solver] : by_name) solvers.push_back(solver);
  // Those that users get unasked matter most.
  std::ranges::stable_sort(solvers, {},
                           [](const FaultySolver& one) { return std::pair(!one.is_a_default, one.complaint); });
  return solvers;
}

std::string complaint_text(const FaultySolver& solver) {
  constexpr const char* kWords[] = {"wrong", "imprecise", "a slow default"};
  std::string text = fmt::format("MIOpen's {} is {} on {}", solver.result->kernel,
                                 kWords[static_cast<size_t>(solver.complaint)], counted(solver.problems, "problem"));
  if (solver.complaint != Complaint::slow) return text;
  const Result& best = *solver.outcome->best_of(kMiopenBackend);
  return fmt::format("{}: on {} it takes {}, where {} takes {}", text, describe_layer(solver.outcome->entry),
                     format_time(solver.result->timing->time_us), best.kernel, format_time(best.timing->time_us));
}

bool is_turned_off(const std::string& solver, const std::vector<SolverSwitch>& switches) {
  return std::ranges::any_of(switches, [&](const SolverSwitch& one) { return one.turns_off(solver); });
}

// A variable holds for every layer. Empty if that does no harm here.
std::string side_effects_of(const Run& run, const std::vector<SolverSwitch>& switches) {
  int64_t lose_best = 0;
  int64_t stranded = 0;
  for (const Outcome& outcome : run.outcomes) {
    const Result* best = outcome.best_of(kMiopenBackend);
    bool loses_any = false;
    bool keeps_any = false;
    for (const Result& result : outcome.results) {
      if (result.backend != kMiopenBackend || result.status != Status::ok) continue;
      const bool is_off = is_turned_off(result.kernel, switches);
      loses_any = loses_any || is_off;
      keeps_any = keeps_any || (!is_off && result.verdict != Verdict::wrong);
    }
    lose_best += best != nullptr && is_turned_off(best->kernel, switches) ? 1 : 0;
    stranded += loses_any && !keeps_any ? 1 : 0;
  }
  std::vector<std::string> effects;
  if (lose_best > 0) effects.push_back(fmt::format("takes the best solver from {}", counted(lose_best, "problem")));
  if (stranded > 0)
    effects.push_back(fmt::format("leaves {} with no other solver in these results", counted(stranded, "problem")));
  return join(effects, ", and ");
}

std::string cure_text(const std::optional<SolverSwitch>& off) {
  if (!off) return "convrig knows no variable that turns it off";
  return fmt::format("{} turns {}", off->assignment(),
                     off->scope.empty() ? "it off" : fmt::format("off {}", off->scope));
}

std::vector<Reproduction> commands_that_show(const FaultySolver& solver) {
  const std::string& kernel = solver.result->kernel;
  // Where MIOpen named only an algorithm, there is nothing to force.
  const bool is_forced = solver.complaint != Complaint::slow && (!solver.result->is_default || switch_of(kernel));
  std::vector<Reproduction> commands =
      reproductions(solver.outcome->entry.problem,
                    "--backend miopen" + (is_forced ? " --kernel " + process::shell_line({kernel}) : ""));
  std::erase_if(commands, [](const Reproduction& one) {
    return one.text.empty() || (one.tool != "convrig" && one.tool != "MIOpenDriver");
  });
  for (Reproduction& command : commands) {
    if (command.tool != "MIOpenDriver") continue;
    if (is_forced) command.text.insert(0, formats::miopen::forcing_prefix(kernel) + ' ');
    if (solver.complaint != Complaint::slow) command.remark = "The driver's own check may be too loose to show it.";
  }
  return commands;
}

}  // namespace

std::vector<Finding> miopen_cures(const Run& run) {
  const std::vector<FaultySolver> solvers = faulty_solvers(run, {.slow_factor = kSlowSolverFactor});
  std::vector<Finding> findings;
  for (const FaultySolver& solver : solvers) {
    if (findings.size() == kMostCures) {
      findings.push_back({Tone::muted, fmt::format("--errata FILE --ban-slow {} writes the cures of all {} solvers.",
                                                   kSlowSolverFactor, solvers.size())});
      break;
    }
    const auto off = switch_of(solver.result->kernel);
    std::string text = fmt::format("{}. {}", complaint_text(solver), cure_text(off));
    if (const std::string effects = off ? side_effects_of(run, {*off}) : ""; !effects.empty())
      text += ", on every layer: that " + effects;
    findings.push_back({.tone = Tone::caution, .text = text + ". To see it:", .commands = commands_that_show(solver)});
  }
  return findings;
}

std::string write_miopen_errata(const std::vector<Run>& runs, const ErrataOptions& options, Messages& messages) {
  std::string text = "# Turns solvers of MIOpen off. Source it in the shell that starts your program.\n";
  std::set<std::string> assignments;
  for (const Run& run : runs) {
    std::vector<SolverSwitch> switches;
    for (const FaultySolver& solver : faulty_solvers(run, options)) {
      const auto off = switch_of(solver.result->kernel);
      if (!off) {
        messages.left_out(printable(solver.result->kernel), cure_text(off));
        continue;
      }
      // No name can end a comment, since printable leaves no line break.
      text += fmt::format("\n# {}.\n# {}\n", printable(complaint_text(solver)),
                          printable(commands_that_show(solver).front().text));
      if (!off->scope.empty()) text += fmt::format("# This turns off {}.\n", off->scope);
      text += fmt::format("export {}\n", off->assignment());
      assignments.insert(off->assignment());
      switches.push_back(*off);
    }
    if (const std::string effects = side_effects_of(run, switches); !effects.empty())
      messages.warn(fmt::format("a variable turns its solver off on every layer; on {} that {}", run.device, effects));
  }
  messages.say(fmt::format("the errata file sets {}; source it in the shell that starts your program",
                           counted(std::ssize(assignments), "variable")));
  return text;
}

}  // namespace convrig::report
