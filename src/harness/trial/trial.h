#pragma once

#include "harness/check/test_buffers.h"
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
};

/// A kernel, with the result that a trial fills in.
struct Candidate {
  Kernel* kernel;
  Result* result;
};

/// Candidates that compete. The fastest is measured in full, and checked again afterwards.
using Race = std::vector<Candidate>;

/// What stays the same from one trial to the next.
struct TrialContext {
  check::Arena& arena;
  devices::SamplingPolicy policy;
  const devices::Roofline* roofline;  ///< Null if the device's is not known.
  bool verify;
  bool exhaustive;
  bool exact_only = false;  ///< A kernel that is only close gets no time either.
};

/// Checks the candidates on a lowered problem, and times those that pass: a wrong kernel never gets a time.
/// Throws check::OutOfMemory if the problem does not fit.
void run_trial(const TrialContext& context, const Problem& problem, std::span<const Race> races);

}  // namespace convrig::trial
