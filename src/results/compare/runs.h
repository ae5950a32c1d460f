#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/setup.h"
#include "results/compare/baseline.h"
#include "results/compare/packed_results.h"
#include "results/compare/variants.h"
#include "support/messages.h"

namespace convrig::report {

/// The back end's name of times that a trace or log saw, and convrig did not measure.
inline constexpr std::string_view kObservedBackend = "observed";

/// Results whose times may be added up: one device, one cache mode, and one version of each back end's library.
struct Run {
  std::string source;  ///< The file that it came from.
  std::string device;
  CacheMode cache = CacheMode::warm;
  std::vector<Setup> setups;
  std::vector<Outcome> outcomes;
  /// What a trace or log spent on everything but convolutions.
  std::optional<double> other_time_us;
  /// Why the results may not be one whole run, in sentences.
  std::vector<std::string> doubts;
  bool is_unfinished = false;
  std::vector<std::string> plugins;  ///< The back ends that do not come with convrig.
  /// In a run that is to be compared, each outcome holds only its first, default and best results, and all are here.
  std::vector<PackedResults> packed;

  /// All the results of one of those outcomes. Packed ones are unpacked into `room`, which is worth using again.
  const std::vector<Result>& all_results(const Outcome& outcome, std::vector<Result>& room) const;
  Lineup lineup() const;
  Variants variants() const;
  bool is_observed() const { return setups.size() == 1 && setups[0].backend == kObservedBackend; }
};

/// "onednn (oneDNN 2.6.3) on AMD EPYC, warm cache".
std::string describe(const Run& run);

/// For comparing, each back end is a run of its own, and its results are packed.
enum class RunUse { reporting, comparing };

/// Sorts result rows, in any order, into runs.
class RunCollector {
 public:
  /// Keeps only rows in whose back end, device, library or cache mode each word of `only` occurs.
  RunCollector(std::string source, std::vector<std::string> only, Messages& messages, RunUse use = RunUse::reporting)
      : source_(std::move(source)), only_(std::move(only)), messages_(messages), use_(use) {}

  /// Of several rows for the same problem and kernel, a failed one stands, or else the fastest.
  void add(const Entry& entry, const Result& result, int64_t number);
  /// The number that the problem has in all runs. It is the one first given for it, unless another problem has that.
  int64_t number_of(const Problem& problem, int64_t given);
  /// Warns now, and again among the findings.
  void doubt(const std::string& sentence, bool is_unfinished);
  bool empty() const { return runs_.empty(); }
  /// Throws an Error if there is none.
  std::vector<Run> take();

 private:
  size_t run_for(const Result& result);
  void fill_outcomes(Run& run);

  std::string source_;
  std::vector<std::string> only_;
  Messages& messages_;
  RunUse use_;
  std::vector<Run> runs_;
  std::vector<std::unordered_map<Problem, size_t, ProblemHash>> positions_;
  std::unordered_map<Problem, int64_t, ProblemHash> numbers_;
  std::set<int64_t> taken_numbers_{0};
  std::set<std::string> passed_over_;
  std::vector<std::string> doubts_;
  bool is_unfinished_ = false;
};

/// A trace's or log's own times, as unchecked results. Throws an Error if it has none.
Run observed_run(const std::string& source, const Workload& workload, std::optional<double> other_time_us);

/// A trace saw one time for a layer's two gradients, and each was given half of it.
bool is_half_of_both_gradients(const Entry& entry, const Result& result);
inline constexpr std::string_view kHalvedGradients =
    "Where one operation computed both gradients, each is given half of its time.";

/// The layer's name, if it has one, and the problem.
std::string describe_layer(const Entry& entry);

/// The problem with a fixed dtype and layout: equal for all variants of one layer and direction.
Problem without_dtype_and_layout(Problem problem);
/// "bf16 nhwc".
std::string describe_variant(const Problem& problem);

int64_t count_wrong(const Outcome& outcome);
/// It was wrong, or did not run to its end.
inline bool has_failed(const Result& result) { return result.status != Status::ok || result.verdict == Verdict::wrong; }
/// The verdict, or the status where that is not ok.
std::string_view standing_of(const Result& result);

}  // namespace convrig::report
