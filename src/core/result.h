#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/problem_record.h"

namespace convrig {

enum class Status { ok, unsupported, error, crashed, timeout, out_of_memory };
/// `passed` is for a kernel that only an outside program checked.
enum class Verdict { unchecked, exact, close, passed, wrong };
enum class CacheMode { warm, cold };

template <>
inline constexpr auto kNames<Status> = std::to_array<std::string_view>({"ok", "unsupported", "error", "crashed",
                                                                        "timeout", "out_of_memory"});
template <>
inline constexpr auto kNames<Verdict> = std::to_array<std::string_view>({"unchecked", "exact", "close", "passed",
                                                                         "wrong"});
template <>
inline constexpr auto kNames<CacheMode> = std::to_array<std::string_view>({"warm", "cold"});

/// The time of one call. An outside program's mean has no quartiles.
struct Timing {
  double time_us = 0;
  std::optional<double> q1_us;
  std::optional<double> q3_us;
  int64_t samples = 0;
  bool raced_out = false;
  /// Too few samples had the processors to themselves, so the time includes waiting for one.
  bool disturbed = false;
  /// The median time of a fixed loop that ran beside the samples. It shows how fast the processors were just then.
  std::optional<double> yardstick_us;
  /// The kernel could not win, so it ran only on a slice of the problem, and the time is scaled up from there.
  bool estimated = false;
};

/// The back end of convrig's own kernels, which no library's user gets unasked.
inline constexpr std::string_view kNativeBackend = "native";

/// What became of one kernel on one problem. A problem for which a back end has no kernel gets one with no `kernel`.
struct Result {
  std::string backend;
  std::string device;
  std::string library;
  CacheMode cache = CacheMode::warm;
  std::string kernel;
  std::string ran_as;
  Status status = Status::ok;
  /// Why the status is not ok, or why the verdict is wrong.
  std::string message;
  Verdict verdict = Verdict::unchecked;
  std::optional<double> max_error;
  /// Set where the check was partial: what it left out.
  std::string coverage;
  /// What the probes saw that does not make the kernel wrong.
  std::string notes;
  /// A hash of the output on dense integers: equal wherever the same problem gave the same values.
  std::string digest;
  std::optional<Timing> timing;
  std::optional<double> floor_us;
  std::optional<int64_t> workspace;
  bool is_default = false;
  bool is_best = false;

  bool is_library_default() const { return is_default && backend != kNativeBackend; }
  /// It ran and was not found wrong.
  bool is_in_play() const { return status == Status::ok && verdict != Verdict::wrong; }
  /// That, and its time was measured.
  bool may_be_best() const { return is_in_play() && timing && !timing->estimated; }
};

/// One problem of a workload, with the results of every back end that tried it.
struct Outcome {
  Entry entry;
  std::vector<Result> results;
  /// What tells the problem from the others of one output: its number in the store, or else its place, from 1.
  int64_t number = 0;

  /// The fastest of the back ends' best kernels, or null.
  const Result* best() const;
  /// That back end's best kernel, or null.
  const Result* best_of(std::string_view backend) const;
  /// That back end's default kernel, or null.
  const Result* default_of(std::string_view backend) const;
};

/// It crashed, hung or returned an error.
bool broke_down(const Result& result);
/// That, or it gave a wrong result. A kernel that is unsupported or short of memory is not faulty.
bool is_faulty(const Result& result);
/// Sets `is_best` on the fastest result of each back end that may be, and clears it on the others.
void mark_best(std::vector<Result>& results);

/// The result's own fields.
Record to_record(const Result& result);
/// A row of `run`'s output: the entry's fields, the result's, the rates that follow from the two, and kGroupingKeys.
Record to_record(const Outcome& outcome, const Result& result);
/// Reads either. Throws a Refusal.
Result result_from_record(const Record& record);

/// The keys that a row can have after the problem's, in order.
inline constexpr auto kResultKeys = std::to_array<std::string_view>(
    {"backend",      "device",   "library", "cache",    "kernel",    "ran_as",  "status",  "message",   "verdict",
     "max_error",    "coverage", "digest",  "time_us",  "q1_us",     "q3_us",   "samples", "raced_out", "disturbed",
     "yardstick_us", "tflops",   "gbps",    "floor_us", "workspace", "default", "best",    "estimated", "notes"});

/// What a table of rows is grouped by, as in a store's view.
inline constexpr auto kGroupingKeys = std::to_array<std::string_view>({"problem", "shape"});

}  // namespace convrig
