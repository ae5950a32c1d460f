#include "workloads/capture/program.h"

#include <algorithm>

#include "core/problem_record.h"
#include "support/output_file.h"
#include "support/process/python.h"
#include "workloads/capture/process_tree.h"
#include "workloads/capture/signal_relay.h"

namespace convrig::capture {
namespace {

using process::Clock;

constexpr std::chrono::seconds kCheckpointPeriod(5);
constexpr std::chrono::seconds kGraceAfterDuration(10);

// A script gets an interpreter. A chosen one also stands for "python", and for its neighbours such as torchrun.
std::vector<std::string> with_interpreter(std::vector<std::string> words, const std::string& chosen,
                                          Messages& messages) {
  const std::string program = words.front();
  const char* variable = std::getenv("CONVRIG_PYTHON");
  const bool is_chosen = !chosen.empty() || (variable != nullptr && *variable != 0);
  if (program.ends_with(".py") && (is_chosen || !process::find_program(program))) {
    words.insert(words.begin(), process::Python(chosen).interpreter());
  } else if (is_chosen) {
    const std::filesystem::path interpreter = process::Python(chosen).interpreter();
    const auto neighbour = process::find_program((interpreter.parent_path() / program).string());
    if (program == "python" || program == "python3") {
      words.front() = interpreter.string();
    } else if (neighbour && !contains(program, "/")) {
      words.front() = *neighbour;
    } else if (!chosen.empty()) {
      messages.warn(fmt::format("--python has no effect on {}, which is started as it is", in_quotes(program)));
    }
  }
  return words;
}

// `task` is capture, tune, apply or check.
process::Launch hooked_launch(std::vector<std::string> words, const JournalFolder& folder, const char* task) {
  std::string module_path = process::python_file("capture");
  if (const char* rest = std::getenv("PYTHONPATH"); rest != nullptr && *rest != 0) (module_path += ':') += rest;
  // In our group, the program keeps the terminal: its input, Ctrl-C and Ctrl-Z.
  return {.arguments = std::move(words),
          .environment = {{"PYTHONPATH", module_path},
                          {"CONVRIG_CAPTURE_FOLDER", folder.path().string()},
                          {"CONVRIG_HOOK_TASK", task}},
          .own_group = false};
}

bool can_rewrite(const std::string& path) {
  std::error_code ignored;
  if (is_stdout(path) || path == "/dev/stderr" || path.starts_with("/dev/fd/")) return false;
  return !std::filesystem::exists(path, ignored) || std::filesystem::is_regular_file(path, ignored);
}

void checkpoint(const ProgramRequest& request, const JournalFolder& folder) {
  if (!can_rewrite(request.output_path)) return;
  Messages unheard([](const std::string&) {});
  try {
    const Workload workload = merge_journals(folder.read(), request.fused);
    if (!workload.empty()) request.write(workload, unheard);
  } catch (const std::exception&) {
    return;  // No reason to end the program. The final write reports it.
  }
}

struct Watched {
  std::optional<process::Ending> ending;  ///< Nothing if the duration ran out.
  std::set<int> signals;                  ///< Those that we received.
};

Watched watch(process::Child& program, SignalRelay& relay, const ProgramRequest& request, const JournalFolder& folder) {
  Clock::time_point deadline = Clock::time_point::max();
  if (request.duration_s) {
    deadline = Clock::now() + std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(*request.duration_s));
  }
  Watched watched;
  Clock::time_point next_checkpoint = Clock::now() + kCheckpointPeriod;
  while (!watched.ending && Clock::now() < deadline) {
    const int signal = relay.wait(program, std::min(deadline, next_checkpoint));
    if (signal != 0) watched.signals.insert(signal);
    // A polite signal is often followed by SIGKILL.
    if (signal != 0 || Clock::now() >= next_checkpoint) {
      checkpoint(request, folder);
      next_checkpoint = Clock::now() + kCheckpointPeriod;
    }
    watched.ending = program.wait_until(Clock::now());
  }
  return watched;
}

void write_or_rescue(const Workload& workload, const ProgramRequest& request, Messages& messages) {
  try {
    request.write(workload, messages);
  } catch (const Error& error) {
    // The program may have run for hours.
    messages.left_out("the output", fmt::format("{}; the problem records follow here", error.what()));
    for (const Entry& entry : workload) request.rescue(to_json(to_record(entry)));
    throw;
  }
}

bool has_failed(const Watched& watched) { return watched.ending && watched.ending->exit_code != 0; }

void conclude(const std::vector<Journal>& journals, const Watched& watched, const ProgramRequest& request,
              Messages& messages) {
  if (!watched.ending) messages.say(fmt::format("stopped the program after {} s", *request.duration_s));
  if (has_failed(watched)) messages.say("the program ended with " + watched.ending->describe());
  for (const Journal& journal : journals) {
    if (request.verbose && journal.calls > 0) messages.say(describe(journal));
  }
  report_gaps(journals, messages);
  const Workload workload = merge_journals(journals, request.fused, request.write ? &messages : nullptr);
  if (!workload.empty()) messages.say(summarise(journals));
  if (!request.write) return;
  // A mistyped command line must not wipe out an earlier capture.
  std::error_code ignored;
  if (workload.empty() && (has_failed(watched) || std::filesystem::exists(request.output_path, ignored))) return;
  write_or_rescue(workload, request, messages);
}

// `afterwards` is still shielded from signals.
process::Ending run_hooked(const ProgramRequest& request, const JournalFolder& folder, const char* task,
                           const std::function<void(const Watched&)>& afterwards, Messages& messages) {
  std::vector<std::string> words = with_interpreter(request.words, request.python, messages);
  SignalRelay relay;
  process::Child program(hooked_launch(std::move(words), folder, task));
  const Watched watched = watch(program, relay, request, folder);
  if (!watched.ending) stop_process_tree(program, kGraceAfterDuration);
  afterwards(watched);
  process::Ending ending = watched.ending.value_or(process::Ending{});
  if (!watched.signals.contains(ending.signal)) ending.signal = 0;
  return ending;
}

}  // namespace

ProgramRun observe_program(const ProgramRequest& request, Messages& messages) {
  const JournalFolder folder;
  ProgramRun run;
  const auto read = [&](const Watched& watched) { conclude(run.journals = folder.read(), watched, request, messages); };
  run.ending = run_hooked(request, folder, request.for_tuning ? "tune" : "capture", read, messages);
  return run;
}

process::Ending capture_program(const ProgramRequest& request, Messages& messages) {
  return observe_program(request, messages).ending;
}

process::Ending run_with_plan(const std::vector<std::string>& words, const JournalFolder& folder, bool check,
                              Messages& messages) {
  return run_hooked(
      {.words = words}, folder, check ? "check" : "apply", [](const Watched&) {}, messages);
}

}  // namespace convrig::capture
