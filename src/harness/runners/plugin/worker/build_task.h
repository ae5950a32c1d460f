#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>

#include "harness/runners/plugin/protocol.h"
#include "harness/runners/plugin/worker/build_pool.h"
#include "harness/trial/adapter.h"
#include "runtime/loader/plugin.h"

namespace convrig::runners::plugin {

/// One kernel that a back end offered.
struct Candidate {
  const loader::Plugin* plugin;
  trial::Conversion conversion;
  std::shared_ptr<const loader::Plugin::Listing> listing;
  size_t position = 0;
  Result result;
  std::optional<loader::Plugin::Kernel> kernel;  ///< If it was built.
  /// The same on each slice of the problem, as far as that has been tried.
  std::vector<std::unique_ptr<Candidate>> on_slices;

  const loader::Plugin::Offer& offer() const { return listing->offers[position]; }
};

/// Finds and builds one back end's kernels for one job: those of the nearest conversion of the problem that has any.
class BuildTask {
 public:
  /// `problem` is the job's, lowered, and `slices` are its. What is taken by reference must outlive this.
  BuildTask(const loader::Plugin& plugin, Job job, const Problem& problem, const runners::Settings& settings,
            WatchdogTable& watchdog, std::vector<Problem> slices = {});

  /// Begins on the pool's threads, if the back end allows that.
  void start(BuildPool& pool);
  /// Whether finish() would have to wait for the pool.
  bool is_building() const;
  /// Waits, or does the work now if it was not started. There is always a candidate: if no kernel was built, one with
  /// no name says why.
  std::deque<Candidate>& finish();
  /// One of the candidates, built for a slice now if it was not before. Null if the back end has no such kernel there.
  Candidate* on_slice(Candidate& candidate, size_t slice);
  /// Hands a finished task's kernels back to the back end, on the threads that built them.
  static void release(std::shared_ptr<BuildTask> task);

 private:
  void try_next_tier();
  void list(const trial::Conversion& conversion);
  bool by_name() const { return settings_.kernel != "all" && settings_.kernel != "default"; }
  bool is_wanted(const std::string& kernel) const;
  void build_from(size_t first);
  void build(Candidate& candidate);
  void build_for_slice(const Candidate& whole, size_t slice, Candidate& part);
  bool any_taken() const;
  void conclude();

  const loader::Plugin& plugin_;
  Job job_;
  const runners::Settings& settings_;
  WatchdogTable& watchdog_;
  BuildPool* pool_ = nullptr;

  std::vector<Problem> slices_;
  std::mutex slice_mutex_;
  /// By slice and conversion. Null where the back end declined.
  std::map<std::pair<size_t, std::string>, std::shared_ptr<const loader::Plugin::Listing>> slice_listings_;

  std::vector<std::vector<trial::Conversion>> tiers_;
  size_t next_tier_ = 0;
  std::deque<Candidate> candidates_;
  std::deque<Candidate> last_resorts_;
  std::string first_offered_;
  std::optional<KernelFailure> refusal_;
  std::atomic<size_t> unbuilt_ = 0;
  std::promise<void> done_;
  std::future<void> finished_ = done_.get_future();
};

}  // namespace convrig::runners::plugin
