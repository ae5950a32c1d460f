#pragma once

#include "harness/check/candidate.h"
#include "harness/devices/device.h"
#include "harness/timing/race.h"

namespace convrig::trial {

/// A kernel of any back end, as a trial runs it. Each call may throw a KernelFailure.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Its scratch sizes and its launch.
  virtual const check::Kernel& launcher() const = 0;
  /// The time of one call on the buffers' data, without the timer's own cost.
  virtual timing::Sample sample(const check::TestBuffers& buffers, timing::SamplingPhase phase) = 0;
  /// Runs it just as for a final sample, on the data that the buffers hold now, and leaves the result there.
  virtual void replay(const check::TestBuffers& buffers) { sample(buffers, timing::SamplingPhase::final); }
  /// The time of a checked launch, if that is as good as a sample.
  virtual std::optional<double> first_sample_us() const { return std::nullopt; }
  /// The time of its quickest launch so far, if launches are timed.
  virtual std::optional<double> quickest_launch_us() const { return std::nullopt; }
  /// How much of the time of its latest launch or sample may have been spent waiting for a processor.
  virtual double latest_wait_us() const { return 0; }
  /// The same kernel, built for one of the context's slices. Null if there is none.
  virtual Kernel* on_slice(size_t /*slice*/) { return nullptr; }
};

/// A kernel, with the result that a trial fills in.
struct Candidate {
  Kernel* kernel;
  Result* result;
  /// It is a user's, and no library's. So it gets every probe in all its forms, whether it wins or not.
  bool is_users = false;
  bool has_older_isa = false;  ///< CONVRIG_OLDER_ISA

  check::Candidate for_checker() const { return {&kernel->launcher(), result}; }
};

/// Candidates that compete. The fastest is measured in full, and checked again afterwards.
using Race = std::vector<Candidate>;

/// What a trial has to work with.
struct TrialContext {
  check::Arena& arena;
  devices::SamplingPolicy policy;
  const devices::Roofline* roofline;  ///< Null if the device's is not known.
  bool verify;
  bool exhaustive;
  /// The winner is for a plan. So a kernel gets no time if it is only close, or loose as its library allows.
  bool tuning = false;
  /// From slices_of, with memory for them. Without any, every kernel runs in full.
  std::vector<Problem> slices;
  check::Arena* slice_arena = nullptr;
};

/// Checks the candidates on a lowered problem, and times those that pass: a wrong kernel never gets a time.
/// Throws check::OutOfMemory if the problem does not fit.
void run_trial(const TrialContext& context, const Problem& problem, std::span<const Race> races);

}  // namespace convrig::trial
