#include "harness/runners/amd/miopen/driver.h"

#include <algorithm>

#include "core/kernel_failure.h"
#include "harness/runners/amd/miopen/tensor_files.h"
#include "workloads/formats/miopen/solvers.h"
#include "workloads/formats/miopen/writer.h"

namespace convrig::runners::amd {
namespace {

namespace miopen = formats::miopen;

// The driver's own default. Its mean leaves out the first.
constexpr int64_t kDriverIterations = 10;
constexpr const char* kLogLevelVariable = "MIOPEN_LOG_LEVEL";
// At this level Find names each solver that applies.
constexpr const char* kListingLogLevel = "6";
// Where this one applies, Find asks no solver but a few other Winograd ones.
constexpr const char* kShortcutSolver = "ConvBinWinograd3x3U";

}  // namespace

DriverRunner::DriverRunner(const Card& card, const Settings& settings, const Options& options)
    : ProgramRunner({"miopen", kDriverName, "--driver-path", options.driver_path}, card, settings, options) {
  // The first replaces the lines that we read, the next four slow every call down, and the last two alter the tensors.
  for (const char* name :
       {"MIOPEN_PERFORMANCE_LOGS", "MIOPEN_ENABLE_LOGGING", "MIOPEN_ENABLE_LOGGING_CMD", "MIOPEN_ENABLE_LOGGING_MPMT",
        "MIOPEN_ENABLE_LOGGING_ELAPSED_TIME", "MIOPEN_DRIVER_SUBNORM_PERCENTAGE", "MIOPEN_DRIVER_PAD_BUFFERS_2M"}) {
    set_variable(name, std::nullopt);
  }
  setup_.library = "MIOpen " + find_version();
  const auto help = ask({"conv", "--help"});
  has_math_type_ = help && help->line_with("math_type") != nullptr;
  may_have_tf32_ = has_math_type_ || !help;
  if (options.dry_run) return;
  try {
    db_.emplace();
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error("cannot copy MIOpen's user database {}: {}", error.path1().string(), error.code().message());
  }
}

std::string DriverRunner::find_version() const {
  constexpr std::string_view kMark = "(version: ";
  const auto output = ask({"--version"});
  const std::string* line = output ? output->line_with(kMark) : nullptr;
  if (line == nullptr) return "of unknown version";
  const std::string version = line->substr(line->find(kMark) + kMark.size());
  return version.substr(0, version.find(')'));
}

Words DriverRunner::arguments_for(const Problem& problem, int64_t iterations, bool with_own_check) const {
  if (problem.dtype == Dtype::tf32 && !may_have_tf32_) throw Refusal("this MIOpenDriver has no tf32");
  Words arguments = miopen::driver_arguments(problem);
  // Else a variable could let f32 run as TF32.
  if (problem.dtype == Dtype::f32 && has_math_type_) arguments.insert(arguments.end(), {"-M", "1"});
  arguments.insert(arguments.end(), {"-t", "1", "-i", std::to_string(iterations), "-V", with_own_check ? "1" : "0"});
  return arguments;
}

// Not by -S, which reads an unknown name as "the first choice", and runs a solver that does not apply.
Start DriverRunner::start_of(Words arguments, const std::string& solver) const {
  Start start{std::move(arguments), {{miopen::kUserDbVariable, db_->path()}}};
  if (solver.empty()) {
    db_->restore_find_db();
    return start;
  }
  db_->clear_find_db();
  start.variables.insert(start.variables.end(), {{miopen::kFindModeVariable, miopen::kFullFind},
                                                 {miopen::kOnlySolverVariable, solver},
                                                 {"MIOPEN_DEBUG_DISABLE_FIND_DB", std::nullopt}});
  return start;
}

// The exit status alone says little: it is 0 after a wrong result, and after an unknown flag.
Result DriverRunner::row_of(const Output& output, const DriverReport& report, const std::string& solver) const {
  const bool has_time = report.ms && *report.ms > 0;
  Result result = blank();
  if (!report.failed_check.empty() && !report.failed_to_run) {
    result.verdict = Verdict::wrong;
    result.message = "MIOpenDriver's check " + report.failed_check;
  } else if (!has_time && !report.refusal.empty() && !output.timed_out && output.ending.signal == 0) {
    // Find catches a solver's exception, and then says only that it found nothing.
    const std::string* thrown = output.line_with("Error [EvaluateInvokers]");
    result.status = thrown != nullptr ? Status::error : Status::unsupported;
    result.message = thrown != nullptr ? *thrown : report.refusal;
    if (!solver.empty() && contains(report.refusal, miopen::kOnlySolverVariable))
      result.message = fmt::format("{} has no solver called {}", setup_.library, in_quotes(solver));
    return result;
  } else if (!has_time || report.failed_to_run || output.ending.exit_code != 0) {
    return failure(output);
  }
  if (!solver.empty() && report.solver != solver && report.solver_id != solver) {
    result = blank();
    result.status = Status::error;
    result.message = fmt::format("MIOpenDriver was to run {}, and says that it ran {}", solver,
                                 report.solver_id.empty() ? "a solver that it cannot name" : report.solver);
  } else if (has_time) {
    result.timing = {.time_us = *report.ms * 1e3, .samples = kDriverIterations - 1};
  }
  return result;
}

DriverRunner::TimedSolver DriverRunner::time_solver(const Problem& problem, const std::string& solver,
                                                    bool with_own_check) const {
  const Output output = execute(start_of(arguments_for(problem, kDriverIterations, with_own_check), solver));
  const DriverReport report = read_driver_output(output.lines, problem.dir);
  TimedSolver timed{row_of(output, report, solver), solver};
  if (!report.solver_id.empty() && (solver.empty() || solver == report.solver_id)) timed.solver = report.solver;
  timed.result.kernel = timed.solver.empty() ? report.solver : timed.solver;
  timed.result.is_default = solver.empty() && timed.result.status != Status::unsupported;
  timed.has_narrow_result = problem.dtype == Dtype::i8 && report.bytes_written == problem.output_elements();
  return timed;
}

void DriverRunner::compute(const Problem& problem, const TimedSolver& timed, const Operands& operands) const {
  Start start = start_of(arguments_for(problem, kDriverIterations, false), timed.solver);
  // Tuning again would take long, and could leave another kernel than the one that was timed.
  start.variables.emplace_back("MIOPEN_FIND_ENFORCE", std::nullopt);
  const TensorFiles files(problem, operands);
  files.add_to(start);
  const Output output = execute(start);
  const DriverReport report = read_driver_output(output.lines, problem.dir);
  // A backward pass that failed still dumps its zeros.
  const Result ending = row_of(output, report, timed.solver);
  if (ending.status != Status::ok)
    throw KernelFailure(ending.status == Status::unsupported ? Status::error : ending.status, ending.message);
  if (report.solver != timed.result.kernel) {
    throw KernelFailure(
        Status::error,
        fmt::format("MIOpen names no solver that could be forced, and chose {} the next time", report.solver));
  }
  files.read_result(output);
}

DriverRunner::Listing DriverRunner::list_once(const Problem& problem, const std::string& turned_off) const {
  db_->clear_find_db();
  Start start{arguments_for(problem, 1, false),
              {{miopen::kUserDbVariable, db_->path()},
               {miopen::kFindModeVariable, miopen::kFullFind},
               {kLogLevelVariable, kListingLogLevel}}};
  if (const auto off = miopen::switch_of(turned_off)) start.variables.emplace_back(off->variable, off->value);
  Output output = execute(start);
  std::vector<ListedSolver> solvers = read_find_log(output.lines);
  // These may hold any words, such as "Not Found".
  std::erase_if(output.lines,
                [](const std::string& line) { return contains(line, " Info [") || contains(line, " Info2 ["); });
  return {std::move(solvers), row_of(output, read_driver_output(output.lines, problem.dir), "")};
}

DriverRunner::Listing DriverRunner::list_solvers(const Problem& problem) const {
  Listing listing = list_once(problem, "");
  if (std::ranges::count(listing.solvers, kShortcutSolver, &ListedSolver::name) == 0) return listing;
  Listing rest = list_once(problem, kShortcutSolver);
  for (ListedSolver& solver : rest.solvers) {
    if (std::ranges::count(listing.solvers, solver.name, &ListedSolver::name) == 0)
      listing.solvers.push_back(std::move(solver));
  }
  if (broke_down(rest.ending)) listing.ending = std::move(rest.ending);
  return listing;
}

// A printed line has no files to check by, so it asks for the driver's own check.
std::string DriverRunner::timing_command(const Problem& problem, const std::string& solver) const {
  return command(arguments_for(problem, kDriverIterations, settings_.verify),
                 solver.empty() ? "" : miopen::forcing_prefix(solver));
}

std::string DriverRunner::listing_command(const Problem& problem) const {
  return command(arguments_for(problem, 1, false),
                 fmt::format("{} {}={}", miopen::forcing_prefix(""), kLogLevelVariable, kListingLogLevel));
}

}  // namespace convrig::runners::amd
