#include "harness/runners/plugin/worker/worker.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "harness/check/host/rounding.h"
#include "harness/check/test_buffers.h"
#include "harness/runners/plugin/worker/kernel.h"
#include "harness/runners/plugin/worker/trial_queue.h"
#include "harness/trial/slices.h"
#include "support/host.h"
#include "support/paths.h"
#include "support/process/channel.h"
#include "support/process/client.h"

namespace convrig::runners::plugin {
namespace {

// More threads than this only wait for one another in the driver.
constexpr int kMostBuilders = 32;

bool is_users(const std::string& path) { return path != module_path(std::filesystem::path(path).stem().string()); }

class Worker {
 public:
  Worker(process::Channel& channel, WorkerSettings settings)
      : channel_(channel),
        settings_(std::move(settings)),
        device_(devices::open_device(settings_.device)),
        arena_(device_->ops()),
        // On the CPU, nothing else of ours may run during a sample.
        pool_(settings_.device.kind == devices::Kind::cpu ? 0 : std::clamp(host_threads() - 1, 1, kMostBuilders),
              [this](int number) {
                WatchdogTable::take_slot(number);
                device_->enter_thread();
              }) {}

  void introduce() {
    Record device = to_message(device_setup());
    device.add_text("type", "device");
    device.add("count", int64_t{device_->count()});
    send(device);
    for (const PluginFile& file : settings_.plugins) {
      if (is_users(file.path)) devices::unpin_this_thread();
      load_plugin(file);
    }
    send(message_of_type("ready"));
  }

  void take(const Record& message) {
    if (message.text("type") == "prepare") return prepare(job_from(message));
    const bool may_run_ahead = message.flag("may_run_ahead").value();
    for (const Result& result : queue_.results_of(message.integer("id").value(), may_run_ahead)) {
      Record row = to_record(result);
      row.add_text("type", "result");
      send(row);
    }
    send(message_of_type("done"));
  }

  // Without unwinding, so that the watchdog table still shows what each thread was doing.
  [[noreturn]] static void give_up(process::Channel& channel, const char* why) {
    Record fatal = message_of_type("fatal");
    fatal.add_text("message", why);
    channel.send(to_json(fatal));
    ::_exit(1);
  }

  // Lets the back ends close, unless builder threads are still inside them.
  void close() {
    if (!queue_.has_untried_jobs() && pool_.is_idle()) plugins_.clear();
  }

 private:
  Setup device_setup() const { return {.device = device_->name(), .details = device_->details()}; }
  void send(const Record& message) { channel_.send(to_json(message)); }

  void load_plugin(const PluginFile& file) {
    const std::string& path = file.path;
    try {
      const WatchdogTable::Scope scope(watchdog_, {0, path, ""});
      if (!std::filesystem::exists(path)) {
        const std::string name = std::filesystem::path(path).stem();
        if (is_users(path)) throw Error("the plug-in {} does not exist", path);
        throw Error("this convrig was built without {0}; install {0}'s headers and build it again", name);
      }
      const loader::Target target{settings_.device.kind == devices::Kind::cpu ? CONVRIG_CPU : CONVRIG_CUDA,
                                  settings_.device.index, device_->stream(), device_setup()};
      send(to_message(plugins_.emplace_back(path, target, file.library).setup()));
    } catch (const Error& error) {
      Record unavailable = message_of_type("unavailable");
      unavailable.add_text("module", path);
      unavailable.add_text("message", error.what());
      unavailable.add("wrong_device", dynamic_cast<const loader::WrongDevice*>(&error) != nullptr);
      send(unavailable);
    }
  }

  void prepare(const Job& job) {
    Pending& pending = queue_.add(job.id);
    try {
      pending.problem = lowered(job.problem);
      // What the user named, or asked for exhaustively, runs in full.
      const runners::Settings& run = settings_.run;
      if (!run.exhaustive && (run.kernel == "all" || run.kernel == "default"))
        pending.slices = trial::slices_of(pending.problem, device_->policy());
      check::TestBuffers::require_room(pending.problem, arena_.capacity(), arena_.ops().allowance().guard_bytes);
    } catch (const Refusal& refusal) {
      pending.obstacle.emplace(Status::unsupported, refusal.what());
    } catch (const check::OutOfMemory& shortage) {
      pending.obstacle.emplace(Status::out_of_memory, shortage.what());
    }
    for (const loader::Plugin& plugin : plugins_) {
      if (!job.includes(plugin.setup().backend)) continue;
      pending.plugins.push_back(&plugin);
      if (pending.obstacle) continue;
      pending.build_tasks.push_back(
          std::make_unique<BuildTask>(plugin, job, pending.problem, settings_.run, watchdog_, pending.slices));
      pending.build_tasks.back()->start(pool_);
    }
  }

  std::vector<Result> results_of(int64_t id, Pending& pending) {
    if (pending.obstacle) return for_each_plugin(pending, *pending.obstacle);
    std::vector<const Result*> all;
    std::deque<PluginKernel> kernels;
    std::map<const Candidate*, PluginKernel> on_slices;
    std::vector<trial::Race> races;
    Record::Texts names;
    for (const auto& task : pending.build_tasks) {
      races.emplace_back();
      for (Candidate& candidate : task->finish()) {
        Result& result = candidate.result;
        all.push_back(&result);
        if (!candidate.kernel) continue;
        const auto guard = std::bind_front(&Worker::guard, this, KernelId{id, result.backend, result.kernel});
        const auto slicer = [&, guard, &builder = *task](size_t slice) -> trial::Kernel* {
          Candidate* part = builder.on_slice(candidate, slice);
          if (part == nullptr) return nullptr;
          return &on_slices.try_emplace(part, *device_, pending.slices[slice], *part, guard).first->second;
        };
        races.back().push_back({&kernels.emplace_back(*device_, pending.problem, candidate, guard, slicer), &result,
                                is_users(candidate.plugin->setup().details.at("module")),
                                candidate.offer().has(CONVRIG_OLDER_ISA)});
        names.insert(names.end(), {result.backend, result.kernel});
      }
    }
    Record message = message_of_type("kernels");
    message.add("id", id);
    message.add("names", names);
    send(message);

    // Building may have changed it, and no launch is to be blamed for that.
    check::restore_rounding(
        std::any_of(pending.plugins.begin(), pending.plugins.end(), std::mem_fn(&loader::Plugin::uses_openmp)));
    if (!roofline_) roofline_ = devices::roofline_of(*device_);
    try {
      const trial::TrialContext context{arena_,
                                        device_->policy(),
                                        &*roofline_,
                                        settings_.run.verify,
                                        settings_.run.exhaustive,
                                        settings_.run.tuning,
                                        pending.slices,
                                        &slice_arena_};
      if (!kernels.empty()) trial::run_trial(context, pending.problem, races);
    } catch (const check::OutOfMemory& shortage) {
      return for_each_plugin(pending, {Status::out_of_memory, shortage.what()});
    }
    std::vector<Result> results(all.size());
    std::transform(all.begin(), all.end(), results.begin(), [](const Result* result) { return *result; });
    return results;
  }

  void guard(const KernelId& kernel, const std::function<void()>& step) {
    const WatchdogTable::Scope scope(watchdog_, kernel);
    try {
      step();
    } catch (const KernelFailure&) {
      // A kernel's fault on a GPU may surface as a failed launch, and the device is lost all the same.
      try {
        device_->run_once([] {});
      } catch (const devices::DeviceLost& loss) {
        give_up(channel_, loss.what());
      }
      throw;
    } catch (const std::exception& error) {
      give_up(channel_, error.what());
    }
  }

  std::vector<Result> for_each_plugin(const Pending& pending, const KernelFailure& obstacle) const {
    std::vector<Result> results;
    for (const loader::Plugin* plugin : pending.plugins) {
      Result& result = results.emplace_back(plugin->setup().blank_result(settings_.run.cache));
      result.status = obstacle.status;
      result.message = obstacle.what();
    }
    return results;
  }

  process::Channel& channel_;
  WorkerSettings settings_;
  WatchdogTable watchdog_{process::Descriptor(kWatchdogDescriptor)};
  std::unique_ptr<devices::Device> device_;
  check::Arena arena_;
  check::Arena slice_arena_{device_->ops(), true};
  BuildPool pool_;
  std::deque<loader::Plugin> plugins_;
  std::optional<devices::Roofline> roofline_;
  TrialQueue queue_{[this](int64_t id, Pending& pending) { return results_of(id, pending); }};
};

}  // namespace

void be_worker() {
  if (::fcntl(process::kChannelDescriptor, F_SETFD, FD_CLOEXEC) != 0 ||
      ::fcntl(kWatchdogDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    throw Error("only convrig itself starts a worker");
  }
  // A crash is a result here, and dumping gigabytes of tensors would take longer than the run.
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);

  process::Channel channel{process::Descriptor(process::kChannelDescriptor)};
  std::optional<Worker> worker;
  try {
    std::string line;
    for (auto event = channel.receive(line); event != process::Channel::Event::closed; event = channel.receive(line)) {
      if (event != process::Channel::Event::line) continue;
      if (worker) {
        worker->take(record_from_json(line));
      } else {
        worker.emplace(channel, settings_from(record_from_json(line))).introduce();
      }
    }
    if (worker) worker->close();
  } catch (const std::exception& error) {
    Worker::give_up(channel, error.what());
  }
  std::fflush(nullptr);
  std::quick_exit(0);  // Builder threads may still be running, so static objects must not be destroyed.
}

}  // namespace convrig::runners::plugin
