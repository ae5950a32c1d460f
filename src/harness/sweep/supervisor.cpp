#include "harness/sweep/supervisor.h"

#include <algorithm>
#include <latch>
#include <thread>

#include "harness/sweep/conditions.h"
#include "harness/sweep/work_queue.h"
#include "support/process/interrupt.h"

namespace convrig::sweep {
namespace {

// A runner, with its setups as the store knows them.
struct Member {
  std::unique_ptr<runners::Runner> runner;
  std::vector<Setup> setups;
};
using Team = std::vector<Member>;

std::vector<Setup> setups_of(const Team& team) {
  std::vector<Setup> setups;
  for (const Member& member : team) setups.insert(setups.end(), member.setups.begin(), member.setups.end());
  return setups;
}

std::vector<std::string> missing_backends(const Claim& claim, const Member& member) {
  std::vector<std::string> backends;
  for (const Setup& setup : member.setups) {
    if (!claim.has(setup)) backends.push_back(setup.backend);
  }
  return backends;
}

void announce(const Team& team, const Claim& claim) {
  for (const Member& member : team) {
    const std::vector<std::string> backends = missing_backends(claim, member);
    if (!backends.empty()) member.runner->announce(claim.entry->problem, backends);
  }
}

std::vector<Result> measure_missing(const Team& team, const Claim& claim) {
  std::vector<Result> results;
  for (const Member& member : team) {
    if (missing_backends(claim, member).empty()) continue;
    for (const Result& result : member.runner->run(claim.entry->problem)) {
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
        teams_(sweep.lanes.size()),
        working_(sweep.lanes.size()),
        opened_(std::ssize(sweep.lanes)) {}

  void run() {
    // A child process lives no longer than the thread that started it, so each lane stays on one thread.
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < teams_.size(); ++i) threads.emplace_back([this, i] { serve(i); });
    opened_.wait();
    try {
      if (!failure_ && process::interrupted() == 0) begin();
    } catch (...) {
      failure_ = std::current_exception();
      ledger_.reset();
    }
    begun_.count_down();
    threads.clear();
    if (ledger_) ledger_->close();
    if (failure_ && process::interrupted() == 0) std::rethrow_exception(failure_);
  }

 private:
  void begin() {
    std::vector<Setup> stored_as;
    SweepStart start;
    for (const Team* team : teams_) {
      if (team == nullptr) continue;
      for (const Member& member : *team) {
        for (Setup& setup : member.runner->setups()) start.setups.push_back(std::move(setup));
        stored_as.insert(stored_as.end(), member.setups.begin(), member.setups.end());
      }
    }
    ledger_.emplace(sweep_.workload, stored_as, working_, sweep_.store, sweep_.show);
    start.stored = ledger_->was_stored();
    sweep_.begin(start);
    ledger_->start();
  }

  Team open(const LanePlan& plan) const {
    Team team;
    for (auto& runner : plan.open()) {
      std::vector<Setup> setups = runner->setups();
      if (sweep_.store != nullptr) {
        for (Setup& setup : setups) add_conditions(setup, sweep_.settings, plan.sharers);
      }
      team.push_back({std::move(runner), std::move(setups)});
    }
    return team;
  }

  void serve(size_t number) {
    const LanePlan& plan = sweep_.lanes[number];
    Team team;
    if (survives(plan.device, [&] { team = open(plan); })) teams_[number] = &team;
    opened_.count_down();
    begun_.wait();
    if (team.empty() || !ledger_) return;
    std::deque<Claim> held;
    if (!survives(plan.device, [&] { work(team, held); })) ledger_->give_back(held);
    if (process::interrupted() != 0) ledger_->stop();
  }

  void work(const Team& team, std::deque<Claim>& held) {
    const std::vector<Setup> setups = setups_of(team);
    size_t lookahead = 0;
    for (const Member& member : team) lookahead = std::max(lookahead, member.runner->lookahead());
    while (process::interrupted() == 0) {
      const size_t announced = held.size();
      ledger_->claim(held, 1 + lookahead);
      if (held.empty() || ledger_->is_stopped()) return;
      for (size_t i = announced; i < held.size(); ++i) announce(team, held[i]);
      const std::vector<Result> results = measure_missing(team, held.front());
      // Whoever signalled us may have signalled the runner's processes too, and that is no kernel's failure.
      if (process::interrupted() != 0) return;
      try {
        ledger_->finish(held.front(), setups, results);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
        ledger_->stop();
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
  std::vector<const Team*> teams_;  // Each is its own thread's; null if it could not be opened.
  std::mutex mutex_;
  size_t working_;
  std::exception_ptr failure_;
  std::optional<Ledger> ledger_;
  std::latch opened_;
  std::latch begun_{1};
};

}  // namespace

std::vector<std::string> SweepStart::backends() const {
  std::vector<std::string> names;
  for (const Setup& setup : setups) {
    if (std::count(names.begin(), names.end(), setup.backend) == 0) names.push_back(setup.backend);
  }
  return names;
}

std::vector<std::string> SweepStart::describe(const std::string& store) const {
  std::vector<std::string> each(setups.size());
  std::transform(setups.begin(), setups.end(), each.begin(), [](const Setup& setup) { return sweep::describe(setup); });
  std::vector<std::string> lines;
  for (auto line = each.begin(); line != each.end(); ++line) {
    if (std::find(each.begin(), line, *line) != line) continue;
    const auto lanes = std::count(line, each.end(), *line);
    lines.push_back(lanes > 1 ? fmt::format("{} x {}", lanes, *line) : *line);
  }
  if (const int64_t reused = std::count(stored.begin(), stored.end(), true); reused > 0) {
    lines.push_back(
        fmt::format("{} from {}; {} to run", counted(reused, "problem"), store, std::ssize(stored) - reused));
  }
  return lines;
}

void supervise(const Sweep& sweep, Messages& messages) { Supervisor(sweep, messages).run(); }

}  // namespace convrig::sweep
