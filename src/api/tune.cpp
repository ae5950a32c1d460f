#include "api/tune.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "api/tuning/contest.h"
#include "api/tuning/program_calls.h"
#include "results/report/live/totals.h"
#include "support/hash.h"
#include "support/output_file.h"
#include "support/process/interrupt.h"
#include "workloads/capture/program.h"

namespace convrig::api {
namespace {

// With cudnn.benchmark, PyTorch's first call on a large layer tries every kernel that cuDNN has.
constexpr process::Seconds kContestTimeout{600};

// A workload, and what else a capture tells of the program.
struct TuningJob {
  Workload workload;
  capture::CallSettings settings;
  std::vector<Problem> with_bias;
  int signal = 0;
};

Workload in_directions(const Workload& workload, const std::vector<Direction>& only) {
  Workload kept;
  for (const Entry& entry : workload) {
    if (only.empty() || std::ranges::count(only, entry.problem.dir) > 0) kept.add(entry);
  }
  return kept;
}

TuningJob capture_job(TuneRequest& request, Messages& messages) {
  if (request.program->empty())
    throw Error("no program follows --; end the command with, for example: -- python train.py");
  if (!request.sources.named.empty() || !request.sources.commands.empty() || request.sources.random_count > 0)
    throw Error("give either sources or a program, and not both");
  const formats::ReadOptions& read = request.sources.read;
  if (read.start != 1 || read.end != formats::ReadOptions().end || !request.sources.grid.empty())
    throw Error("a program is captured as it runs, so it takes no --start, --end or sizes of a model's input");
  const capture::ProgramRun run = capture::observe_program({.words = *request.program,
                                                            .python = request.sources.python,
                                                            .duration_s = request.duration_s,
                                                            .for_tuning = true},
                                                           messages);
  // Ctrl-C only ends the capture.
  TuningJob job{.signal = run.ending.signal == SIGINT ? 0 : run.ending.signal};
  if (job.signal != 0) return job;
  const tuning::ProgramCalls calls = tuning::tunable_calls(run.journals, request.trials.device == "cpu", messages);
  const Workload wanted = in_directions(calls.workload, read.only);
  if (wanted.empty()) throw Error("there is nothing to tune{}", calls.workload.empty() ? "" : " in that direction");
  job.workload = select(wanted, request.sources.selection, messages);
  job.settings = calls.settings;
  for (const capture::Journal& journal : run.journals) {
    if (journal.calls > 0 && !journal.python.empty()) request.sources.python = journal.python;
  }
  if (request.trials.device.empty()) request.trials.device = job.settings.on_gpu ? "cuda" : "cpu";
  return job;
}

// Of an epilogue, PyTorch's operators know only the bias.
void keep_routable(TuningJob& job, Messages& messages) {
  Workload routable;
  for (Entry entry : job.workload) {
    if (std::exchange(entry.problem.epilogue, {}).bias) job.with_bias.push_back(entry.problem);
    if (const std::string why = plan::why_not_routable(entry.problem); !why.empty()) {
      messages.left_out(describe(entry), why);
    } else {
      routable.add(entry);
    }
  }
  job.workload = std::move(routable);
}

bool has_bias(const TuningJob& job, const Problem& problem) { return std::ranges::count(job.with_bias, problem) > 0; }

// A problem with a bias comes twice: first for the kernels that take the bias, and then bare.
Workload with_fused_forms(const Workload& workload, const TuningJob& job) {
  Workload both;
  for (const Entry& entry : workload) {
    Entry fused = entry;
    fused.problem.epilogue.bias = true;
    if (has_bias(job, entry.problem)) both.add(fused);
    both.add(entry);
  }
  return both;
}

std::string hash_of_attempt(const std::vector<Setup>& setups, const TuneRequest& request, const TuningJob& job) {
  const runners::Settings& settings = request.trials.settings;
  std::set<std::string> parts{fmt::format("{} {} {} {}", settings.kernel, settings.exhaustive, request.force,
                                          to_json(tuning::record_of(job.settings)))};
  for (const Setup& setup : setups) parts.insert(setup.backend + ' ' + setup.library);
  for (const std::string& plugin : request.trials.plugins)
    parts.insert(std::filesystem::absolute(plugin).lexically_normal().string() + ' ' + file_hash(plugin));
  return fmt::format("{:016x}", hash_of(join(parts, "\n")));
}

// The problems on which the plan does not yet hold the outcome of this very attempt.
Workload still_to_tune(const plan::Plan& plan, const TuneRequest& request, const TuningJob& job, Tuned& tuned) {
  if (plan.decisions.empty()) return job.workload;
  Messages unheard([](const std::string&) {});
  std::vector<Setup> setups;
  for (const auto& runner : sweep::open_runners(request.trials, unheard)) {
    for (const Setup& setup : runner->setups()) setups.push_back(setup);
  }
  const std::string attempt = hash_of_attempt(setups, request, job);
  Workload left;
  for (const Entry& entry : job.workload) {
    const plan::Decision* decision = plan.find(entry.problem, setups.at(0).device);
    if (decision == nullptr || decision->tried != attempt) {
      left.add(entry);
    } else {
      tuned.decisions.emplace_back(*decision).entry = entry;
      ++tuned.reused;
    }
  }
  return left;
}

// The kernel that an earlier tuning found with another back end, which a new one must beat to take its place.
std::optional<plan::KernelChoice> holder_of(const plan::Decision* earlier, const std::vector<Setup>& setups) {
  if (earlier == nullptr || !earlier->kernel) return std::nullopt;
  return std::ranges::count(setups, earlier->kernel->backend, &Setup::backend) > 0 ? std::nullopt : earlier->kernel;
}

void require_tunable(const TuneRequest& request) {
  if (is_stdout(request.plan_path)) throw Error("tune needs a file for its plan: -o PLAN");
  require_writable(request.plan_path);
  if (!request.trials.settings.verify)
    throw Error("a plan holds only verified kernels, so tune takes no --no-verification");
  if (request.duration_s && !request.program) throw Error("--duration is for a program, which follows --");
}

}  // namespace

Tuned tune(TuneRequest request, const TuneCallbacks& callbacks, Messages& messages) {
  require_tunable(request);
  std::error_code ignored;
  const bool adds =
      std::filesystem::exists(request.plan_path, ignored) && !std::filesystem::is_empty(request.plan_path);
  plan::Plan plan = adds ? plan::read_plan(request.plan_path) : plan::Plan();
  request.sources.read.fused = true;
  TuningJob job =
      request.program ? capture_job(request, messages) : TuningJob{load_workload(request.sources, messages)};
  if (job.signal != 0) return {.signal = job.signal};
  keep_routable(job, messages);
  request.trials.python = request.sources.python;
  request.trials.settings.tuning = true;

  Tuned tuned;
  const Workload workload = still_to_tune(plan, request, job, tuned);
  if (workload.empty()) {
    if (!adds) plan::write_plan(request.plan_path, plan);
    return tuned;
  }
  request.trials.problems = std::ssize(workload.entries());
  std::vector<sweep::DevicePlan> devices = sweep::plan_devices(request.trials, messages);
  tuning::Contest contest(
      {request.sources.python, devices.front().device, job.settings, request.force, kContestTimeout}, messages);
  callbacks.sweep.ready();

  std::vector<Setup> setups;
  std::vector<Outcome> outcomes;
  const auto begin = [&](const sweep::SweepStart& start) {
    setups = start.setups;
    callbacks.sweep.begin(workload, start);
  };
  const auto keep = [&](const Outcome& outcome, bool is_new) {
    outcomes.push_back(outcome);
    const auto was_tried = [](const Result& result) { return result.status != Status::unsupported; };
    if (!outcome.entry.problem.is_fused()) {
      callbacks.sweep.show(outcome, is_new);
    } else if (std::ranges::any_of(outcome.results, was_tried)) {
      report::name_failures(outcome, messages);
    }
  };
  const Workload swept = with_fused_forms(workload, job);
  sweep::supervise({swept, std::move(devices), request.trials.settings, nullptr, begin, keep}, messages);
  callbacks.swept();

  // What the sweep finished before a signal is still worth its place in the plan.
  tuned.signal = process::take_interrupt();
  const std::string attempt = hash_of_attempt(setups, request, job);
  try {
    std::vector<plan::KernelChoice> candidates;
    for (const Outcome& outcome : outcomes) {
      std::ranges::move(tuning::candidates_of(outcome, setups, request.trials.plugins), std::back_inserter(candidates));
      if (outcome.entry.problem.is_fused()) continue;
      plan::Decision decision{.entry = outcome.entry, .device = setups.at(0).device, .tried = attempt};
      const Problem& problem = outcome.entry.problem;
      const auto holder = holder_of(plan.find(problem, decision.device), setups);
      if (!contest.decide(decision, std::exchange(candidates, {}), holder, has_bias(job, problem))) continue;
      plan.put(tuned.decisions.emplace_back(std::move(decision)));
      plan::write_plan(request.plan_path, plan);
    }
  } catch (const process::Interrupted&) {
    tuned.signal = process::interrupted();
  }
  plan::write_plan(request.plan_path, plan);
  return tuned;
}

}  // namespace convrig::api
