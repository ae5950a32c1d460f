#include "harness/runners/plugin/worker_runner.h"

#include <algorithm>

namespace convrig::runners::plugin {

WorkerRunner::WorkerRunner(WorkerSettings settings, Messages& messages)
    : settings_(std::move(settings)), messages_(messages), introduction_(worker().introduction()) {}

size_t WorkerRunner::lookahead() const {
  // Enough problems that the builder threads stay busy while one waits for a slow compilation.
  if (settings_.device.kind == devices::Kind::cpu) return 0;
  return settings_.run.kernel == "all" ? 32 : 128;
}

WorkerProcess& WorkerRunner::worker() {
  if (!worker_) worker_.emplace(settings_);
  return *worker_;
}

void WorkerRunner::lose_worker() {
  worker_.reset();
  jobs_sent_ = 0;
  // A job that costs worker after worker must not hold up the results of those before it.
  in_order_before_ = next_id_;
}

void WorkerRunner::announce(const Problem& problem, const std::vector<std::string>& backends) {
  jobs_.push_back({next_id_++, problem, backends});
}

std::vector<Result> WorkerRunner::run(const Problem& problem) {
  if (jobs_.empty()) {
    announce(problem, {});
    for (const Setup& setup : introduction_.setups) jobs_.back().backends.push_back(setup.backend);
  }
  if (jobs_.front().problem != problem)
    throw std::logic_error("problems must be run in the order of their announcement");

  std::vector<Result> results;
  // A loss that nobody can be blamed for may have been chance, or an outside kill. The second gets all kernels tried
  // alone.
  constexpr int kMostUnexplained = 4;
  for (int unexplained_losses = 0; results.empty();) {
    // Builder threads may be the trouble, so after such a loss the worker gets one problem at a time.
    const size_t window = unexplained_losses == 0 ? jobs_.size() : 1;
    for (; jobs_sent_ < window; ++jobs_sent_) worker().prepare(jobs_[jobs_sent_]);
    auto answer = worker().run(jobs_.front().id, jobs_.front().id >= in_order_before_);
    const Loss* loss = std::get_if<Loss>(&answer);
    if (loss == nullptr) {
      results = std::get<std::vector<Result>>(std::move(answer));
      --jobs_sent_;
      break;
    }
    lose_worker();
    // A hang is not waited for twice, unless another thread may have been holding it up.
    const bool hung_alone = loss->status == Status::timeout && loss->suspects.size() == 1;
    if (hung_alone ? blame(loss->suspects[0], *loss) : find_culprit(loss->suspects)) continue;
    ++unexplained_losses;
    if (unexplained_losses == 2 && find_culprit(loss->bystanders)) unexplained_losses = 0;
    if (unexplained_losses == 3 && !loss->suspects.empty()) {
      Loss in_company = *loss;
      in_company.message += ", but only when other kernels had run before it";
      if (blame(loss->suspects[0], in_company)) unexplained_losses = 0;
    }
    if (unexplained_losses == kMostUnexplained) results = unexplained(*loss);
  }
  jobs_.pop_front();
  return results;
}

bool WorkerRunner::blame(const KernelId& suspect, const Loss& loss) {
  const auto job = std::find_if(jobs_.begin(), jobs_.end(), [&](const Job& one) { return one.id == suspect.job; });
  const auto is_suspect = [&](const Result& blamed) {
    return blamed.backend == suspect.backend && blamed.kernel == suspect.kernel;
  };
  if (job == jobs_.end() || std::any_of(job->blamed.begin(), job->blamed.end(), is_suspect)) return false;
  job->blamed.push_back(
      {.backend = suspect.backend, .kernel = suspect.kernel, .status = loss.status, .message = loss.message});
  // A problem's rows come only when all its kernels are done, and a library's plans tend to hang by the dozen.
  const auto hung = [](const Result& blamed) { return blamed.status == Status::timeout; };
  if (std::count_if(job->blamed.begin(), job->blamed.end(), hung) > 1) {
    messages_.warn(fmt::format("several kernels have timed out on {}, and each that follows costs a whole --timeout",
                               describe(job->problem)));
  }
  return true;
}

bool WorkerRunner::find_culprit(const std::vector<KernelId>& suspects) {
  for (const KernelId& suspect : suspects) {
    const auto job = std::find_if(jobs_.begin(), jobs_.end(), [&](const Job& one) { return one.id == suspect.job; });
    if (job == jobs_.end()) continue;
    const Job alone{
        .id = next_id_++, .problem = job->problem, .backends = {suspect.backend}, .only_kernel = suspect.kernel};
    worker().prepare(alone);
    const auto answer = worker().run(alone.id, false);
    if (const Loss* loss = std::get_if<Loss>(&answer)) {
      lose_worker();
      // If it was lost while listing, the suspect never had its turn.
      const bool in_listing = !loss->suspects.empty() && loss->suspects[0].kernel.empty();
      if (blame({suspect.job, suspect.backend, in_listing ? "" : suspect.kernel}, *loss)) return true;
    }
  }
  return false;
}

std::vector<Result> WorkerRunner::unexplained(const Loss& loss) const {
  std::vector<Result> results;
  for (const Setup& setup : introduction_.setups) {
    if (!jobs_.front().includes(setup.backend)) continue;
    Result& result = results.emplace_back(setup.blank_result(settings_.run.cache));
    result.status = loss.status;
    result.message = loss.message + ", and no kernel does that when it runs alone";
  }
  return results;
}

}  // namespace convrig::runners::plugin
