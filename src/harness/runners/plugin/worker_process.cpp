#include "harness/runners/plugin/worker_process.h"

#include <algorithm>

#include "support/host.h"
#include "support/paths.h"
#include "support/process/interrupt.h"

namespace convrig::runners::plugin {
namespace {

using namespace std::chrono_literals;

constexpr auto kDefaultTimeout = 60s;
// How often the watchdog table is read. Each reading briefly takes a core from a CPU kernel that is being timed.
constexpr auto kWatchInterval = 200ms;
constexpr const char* kRoomyHeap =
    "glibc.malloc.top_pad=0x4000000:glibc.malloc.trim_threshold=0x40000000:glibc.malloc.mmap_threshold=0x2000000:"
    "glibc.malloc.hugetlb=1";

process::Launch launch_of(const WorkerSettings& settings, int watchdog) {
  process::Launch launch{.arguments = {program_path(), "worker"}, .descriptors = {{kWatchdogDescriptor, watchdog}}};
  const auto unless_set = [&](const char* variable, const std::string& value) {
    if (std::getenv(variable) == nullptr) launch.environment.emplace_back(variable, value);
  };
  // OpenMP counts the machine's cores, not a container's share of them.
  unless_set("OMP_NUM_THREADS", std::to_string(host_threads()));
  if (settings.device.kind != devices::Kind::cpu) {
    // The builder threads would all inherit the main thread's one core.
    launch.environment.emplace_back("OMP_PROC_BIND", "false");
    // NVRTC's parser, which only one thread can be in, otherwise keeps returning memory and faulting it in again.
    unless_set("GLIBC_TUNABLES", kRoomyHeap);
  } else if (std::getenv("OMP_NUM_THREADS") == nullptr && host_threads() == host_cores()) {
    // As oneDNN advises; but runs that share the machine by taking fewer threads, by choice or under a container's
    // quota, would all be pinned to the same cores.
    unless_set("OMP_PROC_BIND", "spread");
  }
  return launch;
}

}  // namespace

WorkerProcess::WorkerProcess(const WorkerSettings& settings)
    : timeout_(kDefaultTimeout), worker_(launch_of(settings, watchdog_.descriptor())) {
  worker_.send(to_message(settings));

  for (;;) {
    const auto received = receive();
    if (const auto* loss = std::get_if<Loss>(&received)) {
      if (loss->suspects.empty()) throw Error("{}", loss->message);
      throw Error("loading {} failed: {}", loss->suspects[0].backend, loss->message);
    }
    const auto& message = std::get<Record>(received);
    const std::string type = message.text("type");
    if (type == "ready") break;
    if (type == "setup") {
      introduction_.setups.push_back(setup_from(message));
    } else if (type == "device") {
      introduction_.device = setup_from(message);
      introduction_.device_count = static_cast<int>(message.integer("count").value());
    } else {
      introduction_.unavailable.push_back(
          {message.text("module"), message.text("message"), message.flag("wrong_device").value()});
    }
  }
  // The user's limit is for kernels, and may be less than a library needs to load.
  timeout_ = settings.run.timeout.value_or(kDefaultTimeout);
}

WorkerProcess::~WorkerProcess() {
  // Hanging up asks it to end by itself, so that back ends close and a profiler around it can write its report.
  worker_.hang_up(unfinished_jobs_ == 0 && process::interrupted() == 0 ? 5s : 0s);
}

void WorkerProcess::prepare(const Job& job) {
  ++unfinished_jobs_;
  worker_.send(to_message(job));
}

std::variant<std::vector<Result>, Loss> WorkerProcess::run(int64_t job, bool may_run_ahead) {
  Record request = message_of_type("run");
  request.add("id", job);
  request.add("may_run_ahead", may_run_ahead);
  worker_.send(request);

  std::vector<Result> results;
  std::vector<KernelId> kernels;
  for (;;) {
    auto received = receive();
    if (auto* loss = std::get_if<Loss>(&received)) {
      loss->bystanders = std::move(kernels);
      return *loss;
    }
    const auto& message = std::get<Record>(received);
    if (message.text("type") == "done") break;
    if (message.text("type") == "result") results.push_back(result_from_record(message));
    if (message.text("type") != "kernels") continue;
    const int64_t on_trial = message.integer("id").value();
    const Record::Texts names = message.texts("names");
    kernels.clear();
    for (size_t i = 0; i + 1 < names.size(); i += 2) kernels.push_back({on_trial, names[i], names[i + 1]});
  }
  --unfinished_jobs_;
  return results;
}

bool WorkerProcess::is_overdue() {
  // If we were stopped, as by a scheduler's suspend, so was the worker, and that time is not its kernel's.
  const auto now = process::Clock::now();
  if (now - std::exchange(last_watched_, now) > 5 * kWatchInterval) watched_since_ = now;
  const auto activities = watchdog_.activities();
  return std::any_of(activities.begin(), activities.end(), [&](const WatchdogTable::Activity& activity) {
    return now - std::max(activity.since, watched_since_) >= timeout_;
  });
}

std::variant<Record, Loss> WorkerProcess::receive() {
  Loss loss;
  try {
    std::optional<Record> message = worker_.receive(kWatchInterval);
    while (!message && !is_overdue()) message = worker_.receive(kWatchInterval);
    if (message && message->text("type") != "fatal") return *std::move(message);
    if (message) {
      loss.message = message->text("message");
    } else {
      loss = {Status::timeout,
              fmt::format("it did not finish within {:g} s; --timeout sets the limit", timeout_.count())};
      worker_.dismiss();  // Before it sees us hang up, which would make it end in good order.
    }
    worker_.hang_up(1s);
  } catch (const process::Lost& lost) {
    loss.message = fmt::format("the worker {}", lost.what());
  }
  for (const WatchdogTable::Activity& activity : watchdog_.activities()) loss.suspects.push_back(activity.kernel);
  return loss;
}

}  // namespace convrig::runners::plugin
