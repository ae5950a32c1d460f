#include "harness/runners/amd/ck/runner.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/kernel_failure.h"
#include "harness/runners/amd/ck/output.h"
#include "harness/runners/amd/ck/printed_tensors.h"
#include "workloads/formats/ck/profiler.h"

namespace convrig::runners::amd {
namespace {

using formats::CkForm;
namespace ck = formats::ck;

constexpr int64_t kCkTimedLaunches = 50;
constexpr size_t kIndexTypePosition = 3;

struct CkPass {
  Output output;
  CkReport report;
  std::optional<PrintedTensors> tensors;

  bool has_failed_check() const {
    const auto failed = [](const CkTrial& trial) { return !trial.failure.empty(); };
    return std::any_of(report.trials.begin(), report.trials.end(), failed);
  }
  bool ran_nothing() const { return report.trials.empty() && report.declined.empty() && !report.is_complete; }
  /// The line that says this build has no such operation, data type or layout.
  const std::string* refusal() const {
    const std::string* line = output.line_with("not implemented");
    return line != nullptr ? line : output.line_with("cannot find operation");
  }
  /// All it does about a wrong number of arguments is to print its help.
  bool disliked_argument_count() const {
    return output.ending.exit_code == 1 && ran_nothing() && refusal() == nullptr &&
           output.line_with("lengths") == nullptr;
  }
};

class CkRunner final : public ProgramRunner {
 public:
  CkRunner(const Card& card, const Settings& settings, const Options& options)
      : ProgramRunner({"ck", kProfilerName, "--profiler-path", options.profiler_path}, card, settings, options) {
    if (settings.kernel == "default") throw Error("CK has no default kernel; give --kernel all or a pattern");
    if (!options.profiler_output.empty()) {
      set_variable("CK_PROFILER_OUTPUT_FILE", std::filesystem::absolute(options.profiler_output).string());
    }
    if (!options.split_k.empty()) setup_.details["split_k"] = options.split_k;
    // A store's rows from before this check must not stand for it.
    setup_.details["check"] = "on integers";
    form_ = find_form();
    // It has no version to ask for.
    setup_.library = fmt::format("ckProfiler {} ({} form)", setup_.details["program"].substr(0, 8),
                                 form_ == CkForm::of_2024 ? 2024 : 2026);
  }

 private:
  // A data type that no build has ends the call just after the arguments are counted, and before any work.
  CkForm find_form() const {
    const Problem tiny{.dir = Direction::bwd_data, .axes = {Axis{}, Axis{}}};
    Words arguments = ck::profiler_arguments(tiny, {.verify = 0, .time = false, .split_k = "1"});
    arguments[1] = "99";
    const auto output = ask(arguments);
    return output && CkPass{*output, read_ck_output(output->lines)}.disliked_argument_count() ? CkForm::of_2024
                                                                                              : CkForm::of_2026;
  }

  // bwd_weight kernels add to their output, so after the timing loop they would fail their check for no fault.
  bool checks_apart(const Problem& problem) const { return settings_.verify && problem.dir == Direction::bwd_weight; }

  bool prints_tensors(const Problem& problem, bool verify) const {
    return verify && is_small_enough_to_print(ck::as_stated(problem, form_));
  }

  Words arguments_for(const Problem& problem, bool verify, bool time) const {
    const Problem stated = ck::as_stated(problem, form_);
    const Direction dir = stated.dir;
    if (dir == Direction::bwd_data && form_ == CkForm::of_2024 && to_integer(options_.split_k).value_or(1) > 1) {
      throw Refusal("the 2024 grouped_conv_bwd_data has no split-K");
    }
    // Sums of integers do not depend on their order, so they raise fewer false alarms under its fixed tolerances.
    Words arguments = ck::profiler_arguments(problem, {.form = form_,
                                                       .verify = verify ? 1 : 0,
                                                       .init = verify && integers_fit(stated) ? 1 : 2,
                                                       .log = prints_tensors(problem, verify),
                                                       .time = time,
                                                       .split_k = options_.split_k});
    if (dir == Direction::fwd && !takes_index_type_) arguments.erase(arguments.begin() + kIndexTypePosition);
    if (arguments.back() == "all" && !takes_all_) arguments.back() = "-1";
    return arguments;
  }

  Words first_commands(const Problem& problem) override {
    if (!checks_apart(problem)) return {command(arguments_for(problem, settings_.verify, true))};
    return {command(arguments_for(problem, true, false)), command(arguments_for(problem, false, true))};
  }

  // Builds from before and between the two forms differ in one argument each, which shows on first use.
  CkPass run_pass(const Problem& problem, bool verify, bool time) {
    const auto attempt = [&] {
      CkPass pass;
      Start start{arguments_for(problem, verify, time)};
      if (prints_tensors(problem, verify)) {
        pass.tensors.emplace(ck::as_stated(problem, form_));
        start.sift = [&](std::string& line) { pass.tensors->sift(line); };
      }
      pass.output = execute(start);
      pass.report = read_ck_output(pass.output.lines);
      return pass;
    };
    const Words arguments = arguments_for(problem, verify, time);
    CkPass pass = attempt();
    bool* doubted = nullptr;
    if (arguments.back() == "all" && pass.ran_nothing() && pass.output.line_with("stoi") != nullptr)
      doubted = &takes_all_;
    if (arguments.front() == ck::operation_name(Direction::fwd) && takes_index_type_ &&
        pass.disliked_argument_count()) {
      doubted = &takes_index_type_;
    }
    if (doubted == nullptr) return pass;
    *doubted = false;
    CkPass second = attempt();
    *doubted = second.disliked_argument_count();
    return std::move(*doubted ? pass : second);
  }

  std::vector<Result> measure(const Problem& problem) override {
    const CkPass first = run_pass(problem, settings_.verify, !checks_apart(problem));
    if (first.ran_nothing() && first.refusal() != nullptr) throw Refusal("ckProfiler: {}", *first.refusal());
    std::optional<CkPass> second;
    if (checks_apart(problem) && !first.report.trials.empty()) second = run_pass(problem, false, true);

    std::vector<Result> results = rows_of(first, second ? *second : first);
    if (ck::as_stated(problem, form_).filter_layout != problem.filter_layout) {
      for (Result& result : results) result.ran_as = "nhwc filter";
    }
    for (const CkPass* pass : {&first, second ? &*std::as_const(second) : nullptr}) {
      if (pass == nullptr || (pass->report.is_complete && pass->output.ending.exit_code <= 1)) continue;
      results.push_back(failure(pass->output));
      return results;
    }
    const auto was_tried = [](const Result& result) { return result.status != Status::unsupported; };
    if (std::any_of(results.begin(), results.end(), was_tried)) return results;
    if (!first.report.trials.empty()) throw Refusal("no instance that ran matches {}", in_quotes(settings_.kernel));
    throw Refusal("no instance of this build supports the problem");
  }

  std::vector<Result> rows_of(const CkPass& checked, const CkPass& timed) const {
    std::map<std::string, const CkTrial*> times;
    for (const CkTrial& trial : timed.report.trials) times[trial.kernel] = &trial;
    const bool has_unnamed_failure =
        checked.report.has_unassigned_failure ||
        (checked.report.is_complete && checked.output.ending.exit_code == 1 && !checked.has_failed_check());
    std::vector<Result> results;
    for (const CkTrial& trial : checked.report.trials) {
      if (!is_chosen(settings_, trial.kernel)) continue;
      const auto time = times.find(trial.kernel);
      Result result = row_of(trial, time != times.end() ? time->second : nullptr, has_unnamed_failure);
      // Where the timing run ended early, the row for that says why.
      if (result.status == Status::error && !timed.report.is_complete) continue;
      if (result.verdict == Verdict::passed && checked.tensors) hold_to_reference(*checked.tensors, trial, result);
      results.push_back(std::move(result));
    }
    for (const std::string& instance : checked.report.declined) {
      if (!is_chosen(settings_, instance) || times.contains(instance)) continue;
      Result& result = results.emplace_back(blank());
      result.kernel = instance;
      result.status = Status::unsupported;
      result.message = "it declined the problem, or some of the split-K values";
    }
    return results;
  }

  // Integers alone show no imprecision, so the verdict stays short of `exact`.
  static void hold_to_reference(const PrintedTensors& tensors, const CkTrial& trial, Result& result) {
    noting_failure(result, [&] {
      const std::optional<std::string> fault = tensors.fault_of(trial);
      if (!fault) return;
      if (fault->empty()) {
        result.coverage = "also held to convrig's reference, on ckProfiler's integers only";
      } else {
        result.verdict = Verdict::wrong;
        result.message = *fault + "; ckProfiler's own check passed it";
      }
    });
  }

  Result row_of(const CkTrial& checked, const CkTrial* timed, bool has_unnamed_failure) const {
    Result result = blank();
    result.kernel = checked.kernel;
    if (timed != nullptr && timed->ms > 0) result.timing = {.time_us = timed->ms * 1e3, .samples = kCkTimedLaunches};
    if (!checked.failure.empty()) {
      result.verdict = Verdict::wrong;
      result.message = "ckProfiler's check failed: " + checked.failure;
    } else if (has_unnamed_failure) {
      result.status = Status::error;
      result.message = "ckProfiler failed a check without naming the instance, which may be this one";
    } else if (settings_.verify && !checked.is_over) {
      result.timing.reset();
      result.message = "ckProfiler ended before it had checked this instance";
    } else if (!result.timing) {
      result.status = Status::error;
      result.message = "ckProfiler gave no time for it";
    } else if (settings_.verify) {
      result.verdict = Verdict::passed;
    }
    return result;
  }

  CkForm form_ = CkForm::of_2026;
  bool takes_index_type_ = true;
  bool takes_all_ = true;
};

}  // namespace

std::unique_ptr<Runner> open_ck(const OpenContext& context) {
  return std::make_unique<CkRunner>(card_at(context.device.index), context.request.settings, context.request.amd);
}

}  // namespace convrig::runners::amd
