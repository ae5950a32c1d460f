#include "harness/runners/amd/miopen/runner.h"

#include "harness/runners/amd/miopen/output.h"
#include "workloads/formats/miopen/writer.h"

namespace convrig::runners::amd {
namespace {

// The driver's own default. Its mean leaves out the first.
constexpr int64_t kDriverIterations = 10;

class MiopenRunner final : public ProgramRunner {
 public:
  MiopenRunner(const Card& card, const Settings& settings, const Options& options)
      : ProgramRunner({"miopen", kDriverName, "--driver-path", options.driver_path}, card, settings, options) {
    // The first replaces the lines that we read, and the others slow every call down.
    for (const char* name : {"MIOPEN_PERFORMANCE_LOGS", "MIOPEN_ENABLE_LOGGING", "MIOPEN_ENABLE_LOGGING_CMD",
                             "MIOPEN_ENABLE_LOGGING_MPMT", "MIOPEN_ENABLE_LOGGING_ELAPSED_TIME"}) {
      set_variable(name, std::nullopt);
    }
    setup_.library = "MIOpen " + find_version();
    const auto help = ask({"conv", "--help"});
    has_math_type_ = help && help->line_with("math_type") != nullptr;
    may_have_tf32_ = has_math_type_ || !help;
  }

 private:
  std::string find_version() const {
    constexpr std::string_view kMark = "(version: ";
    const auto output = ask({"--version"});
    const std::string* line = output ? output->line_with(kMark) : nullptr;
    if (line == nullptr) return "of unknown version";
    const std::string version = line->substr(line->find(kMark) + kMark.size());
    return version.substr(0, version.find(')'));
  }

  bool wants_find() const { return settings_.kernel == "all" || settings_.kernel == "default"; }
  bool wants_listing() const {
    return settings_.kernel == "all" ? settings_.exhaustive
                                     : settings_.kernel.find_first_of("*?[") != std::string::npos;
  }

  // `solution` is empty for Find, "0" for immediate mode's first choice, or a solver.
  Words arguments_for(const Problem& problem, const std::string& solution, bool verify) const {
    if (problem.dtype == Dtype::tf32 && !may_have_tf32_) throw Refusal("this MIOpenDriver has no tf32");
    Words arguments = formats::miopen::driver_arguments(problem);
    // Else a variable could let f32 run as TF32.
    if (problem.dtype == Dtype::f32 && has_math_type_) arguments.insert(arguments.end(), {"-M", "1"});
    arguments.insert(arguments.end(), {"-t", "1", "-i", std::to_string(kDriverIterations), "-V", verify ? "1" : "0"});
    if (!solution.empty()) arguments.insert(arguments.end(), {"-S", solution});
    return arguments;
  }

  std::vector<Words> argument_lists(const Problem& problem) override {
    std::vector<Words> lists;
    if (wants_find()) lists.push_back(arguments_for(problem, "", settings_.verify));
    if (wants_listing()) lists.push_back(arguments_for(problem, "0", false));
    if (lists.empty()) lists.push_back(arguments_for(problem, settings_.kernel, settings_.verify));
    return lists;
  }

  std::vector<Result> measure(const Problem& problem) override {
    if (!wants_find() && !wants_listing()) return {try_solution(problem, settings_.kernel)};
    std::vector<Result> results;
    if (wants_find()) results.push_back(try_solution(problem, ""));
    if (!wants_listing()) return results;

    const Output listing = execute(arguments_for(problem, "0", false));
    const DriverReport report = read_driver_output(listing.lines, problem.dir);
    for (const std::string& solver : report.listed) {
      const bool was_found = wants_find() && results.front().kernel == solver;
      if (!was_found && is_chosen(settings_, solver)) results.push_back(try_solution(problem, solver));
    }
    if (report.listed.empty() && report.refusal.empty()) results.push_back(failure(listing));
    if (results.empty()) throw Refusal("no solver that MIOpen lists matches {}", in_quotes(settings_.kernel));
    return results;
  }

  Result try_solution(const Problem& problem, const std::string& solution) const {
    const Output output = execute(arguments_for(problem, solution, settings_.verify));
    const DriverReport report = read_driver_output(output.lines, problem.dir);
    Result result = row_of(output, report);
    if (result.status == Status::unsupported && !wants_listing()) return result;
    result.kernel = report.solver.empty() ? solution : report.solver;
    result.is_default = solution.empty();
    return result;
  }

  // The exit status alone says little: it is 0 after a wrong result, and after an unknown flag.
  Result row_of(const Output& output, const DriverReport& report) const {
    const bool has_time = report.ms && *report.ms > 0;
    Result result = blank();
    if (report.verdict == Verdict::wrong && !report.failed_to_run) {
      result.verdict = Verdict::wrong;
      result.message = "MIOpenDriver's check " + report.verdict_line;
    } else if (!has_time && !report.refusal.empty() && !output.timed_out && output.ending.signal == 0) {
      result.status = Status::unsupported;
      result.message = report.refusal;
    } else if (!has_time || report.failed_to_run || output.ending.exit_code != 0) {
      return failure(output);
    } else if (settings_.verify && report.verdict != Verdict::passed) {
      result.status = Status::error;
      result.message = "MIOpenDriver was asked to check its result, and gave no verdict";
    } else if (settings_.verify) {
      result.verdict = Verdict::passed;
    }
    if (has_time) result.timing = {.time_us = *report.ms * 1e3, .samples = kDriverIterations - 1};
    return result;
  }

  bool has_math_type_ = false;
  bool may_have_tf32_ = false;
};

}  // namespace

std::unique_ptr<Runner> open_miopen(const OpenContext& context) {
  return std::make_unique<MiopenRunner>(card_at(context.device.index), context.request.settings, context.request.amd);
}

}  // namespace convrig::runners::amd
