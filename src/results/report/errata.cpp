#include "results/report/errata.h"

#include <algorithm>
#include <map>

#include "core/lowering.h"
#include "results/compare/significance.h"
#include "results/report/miopen_cures.h"
#include "results/report/units.h"
#include "support/json_writer.h"

namespace convrig::report {
namespace {

constexpr std::string_view kCudnn = "cudnn";

// What a rule matches a plan by.
struct PlanPattern {
  std::string_view operation;
  int64_t engine = 0;
  Record::Texts knobs;  ///< "_k2=1". Each is looked for in the plan's name.

  bool operator<(const PlanPattern& other) const {
    return std::tie(operation, engine, knobs) < std::tie(other.operation, other.engine, other.knobs);
  }
};

// As cuDNN sees it when PyTorch asks.
Problem as_cudnn_sees(const Problem& problem) { return with_two_axes_or_more(without_transposition(problem)); }

// Reads "eng28_k2=1_k3=0", which may end in "@" and the form that it ran in. Throws a Refusal.
PlanPattern pattern_of(const Problem& problem, const std::string& kernel) {
  constexpr std::string_view kOperations[] = {"ConvFwd", "ConvBwdData", "ConvBwdFilter"};
  const std::vector<std::string_view> parts = split(split(kernel, '@')[0], '_');
  const auto engine = parts[0].starts_with("eng") ? to_integer(parts[0].substr(3)) : std::nullopt;
  if (!engine) throw Refusal("{} is not the name of a cuDNN kernel", in_quotes(kernel));
  PlanPattern pattern{kOperations[static_cast<size_t>(as_cudnn_sees(problem).dir)], *engine};
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::vector<std::string_view> knob = split(parts[i], '=');
    if (knob.size() != 2 || !knob[0].starts_with('k') || !to_integer(knob[0].substr(1)) || !to_integer(knob[1])) {
      throw Refusal("{} is not the name of a cuDNN kernel", in_quotes(kernel));
    }
    pattern.knobs.push_back(fmt::format("_{}", parts[i]));
  }
  return pattern;
}

// The versions with the same major and minor number, as CUDNN_VERSION has them from 9 on. Throws a Refusal.
std::pair<int64_t, int64_t> version_range(const std::string& library) {
  for (const std::string_view word : split_words(library)) {
    const std::vector<std::string_view> numbers = split(word, '.');
    const auto major = to_integer(numbers[0]);
    const auto minor = numbers.size() > 1 ? to_integer(numbers[1]) : std::nullopt;
    if (!major || !minor || *major < 9 || *major > 999 || *minor < 0 || *minor > 99) continue;
    const int64_t start = *major * 10000 + *minor * 100;
    return {start, start + 100};
  }
  throw Refusal("{} names no version of cuDNN 9 or later", in_quotes(library));
}

Record::Integers tensor_sizes(int64_t outer, int64_t channels, Record::Integers spatial) {
  spatial.insert(spatial.begin(), {outer, channels});
  return spatial;
}

Record rule_for(const Problem& problem, const Result& plan, const PlanPattern& pattern, const std::string& reason) {
  const Problem seen = as_cudnn_sees(problem);
  const auto [start, end] = version_range(plan.library);
  Record rule;
  rule.add_text("rule_id", fmt::format("{} on {}", plan.kernel, describe(problem)));
  rule.add_text("reason", reason);
  rule.add_text("operation", pattern.operation);
  rule.add("engine", pattern.engine);
  if (!pattern.knobs.empty()) rule.add("knob", pattern.knobs);
  rule.add_text("shape_format", "NCHW");  // The order of cuDNN's sizes, whatever the layout.
  rule.add("input_shape", tensor_sizes(seen.n, seen.c, seen.along(&Axis::input)));
  rule.add("filter_shape", tensor_sizes(seen.k, seen.c / seen.groups, seen.along(&Axis::filter)));
  rule.add("cudnn_version_start", start);
  rule.add("cudnn_version_end", end);
  return rule;
}

// The plans that PyTorch would try, from the default on: results keep the order of cuDNN's heuristics.
std::vector<const Result*> plans_in_order(const Outcome& outcome) {
  const Result* by_default = outcome.default_of(kCudnn);
  if (by_default == nullptr) return {};
  std::vector<const Result*> plans{by_default};
  for (const Result& result : outcome.results) {
    if (&result != by_default && result.status == Status::ok && result.ran_as == by_default->ran_as)
      plans.push_back(&result);
  }
  return plans;
}

std::map<const Result*, std::string> reasons_to_ban(const Outcome& outcome, const ErrataOptions& options) {
  std::map<const Result*, std::string> reasons;
  const Result* fastest = nullptr;
  for (const Result& result : outcome.results) {
    if (result.verdict == Verdict::wrong) {
      reasons[&result] = "wrong: " + result.message;
    } else if (result.verdict == Verdict::close && options.imprecise) {
      reasons[&result] = fmt::format("imprecise: an excess error of {:.2g}", result.max_error.value_or(0));
    }
  }
  const std::vector<const Result*> plans = plans_in_order(outcome);
  for (const Result* plan : plans) {
    if (!plan->may_be_best() || reasons.contains(plan)) continue;
    if (fastest == nullptr || plan->timing->time_us < fastest->timing->time_us) fastest = plan;
  }
  if (!options.slow_factor || fastest == nullptr) return reasons;
  // A banned default gives way to the next plan in line, so the slow ones behind it go too.
  for (const Result* plan : plans) {
    if (reasons.contains(plan) || !plan->timing) continue;
    if (judge_shift(*fastest->timing, *plan->timing, *options.slow_factor - 1) != Shift::slower) break;
    reasons[plan] =
        fmt::format("slow: {}{}, where {} takes {}", plan->timing->estimated ? "an estimated " : "",
                    format_time(plan->timing->time_us), fastest->kernel, format_time(fastest->timing->time_us));
  }
  return reasons;
}

// As cudnn-frontend matches when it is not shown the shapes.
bool is_banned(const Problem& problem, const Result& plan, const std::set<PlanPattern>& banned) {
  try {
    const PlanPattern own = pattern_of(problem, plan.kernel);
    return std::any_of(banned.begin(), banned.end(), [&](const PlanPattern& rule) {
      return rule.operation == own.operation && rule.engine == own.engine &&
             std::all_of(rule.knobs.begin(), rule.knobs.end(),
                         [&](const std::string& knob) { return contains(plan.kernel, knob); });
    });
  } catch (const Refusal&) {
    return false;
  }
}

void warn_of_side_effects(const Run& run, const std::set<PlanPattern>& banned, Messages& messages) {
  int64_t moved = 0;
  int64_t stranded = 0;
  double before_us = 0;
  double after_us = 0;
  for (const Outcome& outcome : run.outcomes) {
    const std::vector<const Result*> plans = plans_in_order(outcome);
    if (plans.empty()) continue;
    const auto next = std::find_if(plans.begin(), plans.end(), [&](const Result* plan) {
      return !is_banned(outcome.entry.problem, *plan, banned);
    });
    moved += next != plans.begin() ? 1 : 0;
    stranded += next == plans.end() ? 1 : 0;
    if (next == plans.end() || !(*next)->timing || !plans[0]->timing) continue;
    before_us += static_cast<double>(outcome.entry.count) * plans[0]->timing->time_us;
    after_us += static_cast<double>(outcome.entry.count) * (*next)->timing->time_us;
  }
  messages.warn(fmt::format(
      "PyTorch (2.11 at least) does not read a rule's shapes, and bans the kernel on every layer. Here that changes "
      "the "
      "default of {}{}",
      counted(moved, "problem"),
      before_us > 0
          ? fmt::format(", and the defaults' total from {} to about {}", format_time(before_us), format_time(after_us))
          : ""));
  if (stranded > 0) {
    messages.warn(fmt::format("every kernel that was tried is banned on {}; PyTorch may find none there",
                              counted(stranded, "problem")));
  }
}

std::vector<Run> cudnn_parts_of(std::vector<Run> runs) {
  for (Run& run : runs) {
    std::erase_if(run.setups, [](const Setup& setup) { return setup.backend != kCudnn; });
    for (Outcome& outcome : run.outcomes)
      std::erase_if(outcome.results, [](const Result& result) { return result.backend != kCudnn; });
    std::erase_if(run.outcomes, [](const Outcome& outcome) { return outcome.results.empty(); });
  }
  std::erase_if(runs, [](const Run& run) { return run.setups.empty(); });
  return runs;
}

}  // namespace

double parse_slow_factor(std::string_view text) {
  const auto factor = to_real(text.ends_with('x') ? text.substr(0, text.size() - 1) : text);
  if (!factor || *factor <= 1) throw Error("--ban-slow is {}; expected a factor above 1, such as 1.5", in_quotes(text));
  return *factor;
}

std::string write_errata(const std::vector<Run>& runs, const ErrataOptions& options, Messages& messages) {
  const std::vector<Run> cudnn_runs = cudnn_parts_of(runs);
  const bool has_miopen = std::ranges::any_of(
      runs, [](const Run& run) { return std::ranges::count(run.setups, kMiopenBackend, &Setup::backend) > 0; });
  if (cudnn_runs.empty()) {
    if (has_miopen) return write_miopen_errata(runs, options, messages);
    throw Error("--errata bans engines and solvers, and these results have none from the miopen or cudnn back end");
  }
  if (has_miopen) messages.warn("the errata file is for cuDNN; --only miopen writes one for MIOpen's solvers");
  std::vector<RawJson> rules;  // One a line.
  for (const Run& run : cudnn_runs) {
    std::set<PlanPattern> banned;
    for (const Outcome& outcome : run.outcomes) {
      for (const auto& [plan, reason] : reasons_to_ban(outcome, options)) {
        try {
          const PlanPattern pattern = pattern_of(outcome.entry.problem, plan->kernel);
          rules.push_back({to_json(rule_for(outcome.entry.problem, *plan, pattern, reason))});
          banned.insert(pattern);
        } catch (const Refusal& refusal) {
          messages.left_out("a rule for " + describe(outcome.entry), refusal.what());
        }
      }
    }
    if (!banned.empty()) warn_of_side_effects(run, banned, messages);
  }
  messages.say(fmt::format("the errata file has {}; CUDNN_ERRATA_JSON_FILE names it to PyTorch",
                           counted(std::ssize(rules), "rule")));
  IndentedJsonWriter out;
  out.object("version", 1, "rules", rules);
  return out.text() + '\n';
}

}  // namespace convrig::report
