#include "harness/sweep/supervisor.h"

#include <algorithm>
#include <latch>
#include <thread>

#include "harness/runners/table.h"
#include "harness/sweep/conditions.h"
#include "harness/sweep/work_queue.h"
#include "results/compare/participation.h"
#include "support/process/interrupt.h"

namespace convrig::sweep {
namespace {

// A runner, with its setups as the store knows them.
struct KeyedRunner {
  std::unique_ptr<runners::Runner> runner;
  std::vector<Setup> setups;
};
using KeyedRunners = std::vector<KeyedRunner>;

std::vector<Setup> setups_of(const KeyedRunners& runners) {
  std::vector<Setup> setups;
  for (const KeyedRunner& keyed : runners) setups.insert(setups.end(), keyed.setups.begin(), keyed.setups.end());
  return setups;
}

std::vector<std::string> missing_backends(const WorkItem& item, const KeyedRunner& keyed) {
  std::vector<std::string> backends;
  for (const Setup& setup : keyed.setups) {
    if (!item.has(setup)) backends.push_back(setup.backend);
  }
  return backends;
}

void announce(const KeyedRunners& runners, const WorkItem& item) {
  for (const KeyedRunner& keyed : runners) {
    const std::vector<std::string> backends = missing_backends(item, keyed);
    if (!backends.empty()) keyed.runner->announce(item.entry->problem, backends);
  }
}

std::vector<Result> measure_missing(const KeyedRunners& runners, const WorkItem& item) {
  std::vector<Result> results;
  for (const KeyedRunner& keyed : runners) {
    if (missing_backends(item, keyed).empty()) continue;
    for (const Result& result : keyed.runner->run(item.entry->problem)) {
      // Rounded as the store rounds it, so that a resumed run prints the same figures.
      results.push_back(result_from_record(to_record(result)));
    }
  }
  mark_best(results);
  return results;
}

class Supervisor {
 public:
  Supervisor(const Sweep& sweep, Messages& messages)
      : sweep_(sweep),
        messages_(messages),
        runners_(sweep.devices.size()),
        working_(sweep.devices.size()),
        opened_(std::ssize(sweep.devices)) {}

  void run() {
    // A child process lives no longer than the thread that started it, so each device stays on one thread.
    std::vector<std::jthread> threads;
    threads.reserve(runners_.size());
    for (size_t i = 0; i < runners_.size(); ++i) threads.emplace_back([this, i] { serve(i); });
    opened_.wait();
    try {
      if (!failure_ && process::interrupted() == 0) begin();
    } catch (...) {
      failure_ = std::current_exception();
      queue_.reset();
    }
    begun_.count_down();
    threads.clear();
    if (queue_) queue_->close();
    if (!failure_ && process::interrupted() == 0) warn_of_idle_plugins();
    if (failure_ && process::interrupted() == 0) std::rethrow_exception(failure_);
  }

 private:
  void begin() {
    std::vector<Setup> stored_as;
    SweepStart start;
    for (const KeyedRunners* runners : runners_) {
      if (runners == nullptr) continue;
      for (const KeyedRunner& keyed : *runners) {
        for (Setup& setup : keyed.runner->setups()) start.setups.push_back(std::move(setup));
        stored_as.insert(stored_as.end(), keyed.setups.begin(), keyed.setups.end());
      }
    }
    queue_.emplace(sweep_.workload, stored_as, working_, sweep_.store, [this](const Outcome& outcome, bool is_new) {
      participation_.add(outcome);
      sweep_.show(outcome, is_new);
    });
    start.stored = queue_->was_stored();
    sweep_.begin(start);
    queue_->start();
  }

  // A library takes nearly every problem, and the native kernels are meant to take few.
  void warn_of_idle_plugins() const {
    for (const auto& [backend, sentence] : participation_.idle()) {
      if (runners::find_backend(backend) == nullptr) messages_.warn(sentence);
    }
  }

  KeyedRunners open(const DevicePlan& plan) const {
    KeyedRunners runners;
    for (auto& runner : plan.open()) {
      std::vector<Setup> setups = runner->setups();
      if (sweep_.store != nullptr) {
        for (Setup& setup : setups) add_conditions(setup, sweep_.settings, plan.sharers);
      }
      runners.push_back({std::move(runner), std::move(setups)});
    }
    return runners;
  }

  void serve(size_t number) {
    const DevicePlan& plan = sweep_.devices[number];
    KeyedRunners runners;
    if (survives(plan.device, [&] { runners = open(plan); })) runners_[number] = &runners;
    opened_.count_down();
    begun_.wait();
    if (runners.empty() || !queue_) return;
    std::deque<WorkItem> held;
    if (!survives(plan.device, [&] { work(runners, held); })) queue_->give_back(held);
    if (process::interrupted() != 0) queue_->stop();
  }

  void work(const KeyedRunners& runners, std::deque<WorkItem>& held) {
    const std::vector<Setup> setups = setups_of(runners);
    size_t lookahead = 0;
    for (const KeyedRunner& keyed : runners) lookahead = std::max(lookahead, keyed.runner->lookahead());
    while (process::interrupted() == 0) {
      const size_t announced = held.size();
      queue_->take(held, 1 + lookahead);
      if (held.empty() || queue_->is_stopped()) return;
      for (size_t i = announced; i < held.size(); ++i) announce(runners, held[i]);
      const std::vector<Result> results = measure_missing(runners, held.front());
      // Whoever signalled us may have signalled the runner's processes too, and that is no kernel's failure.
      if (process::interrupted() != 0) return;
      try {
        queue_->finish(held.front(), setups, results);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
        queue_->stop();
        return;
      }
      held.pop_front();
    }
  }

  template <typename Step>
  bool survives(const std::string& device, const Step& step) {
    try {
      step();
      return true;
    } catch (const process::Interrupted&) {
      return false;
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      if (--working_ > 0) {
        messages_.warn(fmt::format("going on without {}: {}", device, error.what()));
      } else if (!failure_) {
        failure_ = std::current_exception();
      }
      return false;
    }
  }

  const Sweep& sweep_;
  Messages& messages_;
  std::vector<const KeyedRunners*> runners_;  // Each is its own thread's; null if it could not be opened.
  std::mutex mutex_;
  size_t working_;
  std::exception_ptr failure_;
  report::Participation participation_;
  std::optional<WorkQueue> queue_;
  std::latch opened_;
  std::latch begun_{1};
};

}  // namespace

report::Lineup SweepStart::lineup() const {
  std::vector<std::string> names;
  for (const Setup& setup : setups) {
    if (std::count(names.begin(), names.end(), setup.backend) == 0) names.push_back(setup.backend);
  }
  return {names, runners::plugins_among(names)};
}

std::vector<std::string> SweepStart::describe(const std::string& store) const {
  std::vector<std::string> each(setups.size());
  std::transform(setups.begin(), setups.end(), each.begin(), [](const Setup& setup) { return sweep::describe(setup); });
  std::vector<std::string> lines;
  for (auto line = each.begin(); line != each.end(); ++line) {
    if (std::find(each.begin(), line, *line) != line) continue;
    const auto copies = std::count(line, each.end(), *line);
    lines.push_back(copies > 1 ? fmt::format("{} x {}", copies, *line) : *line);
  }
  if (const int64_t reused = std::count(stored.begin(), stored.end(), true); reused > 0) {
    lines.push_back(
        fmt::format("{} from {}; {} to run", counted(reused, "problem"), store, std::ssize(stored) - reused));
  }
  return lines;
}

void supervise(const Sweep& sweep, Messages& messages) { Supervisor(sweep, messages).run(); }

}  // namespace convrig::sweep
