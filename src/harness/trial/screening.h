#pragma once

#include "harness/trial/trial.h"

// Finds the kernels that cannot win, before they run at full size.
namespace convrig::trial {

struct Hopeless {
  Candidate candidate;
  size_t slice = 0;        ///< Where it is checked.
  double estimate_us = 0;  ///< Of a call on the whole problem.
  double least_us = 0;     ///< It is hopeless as long as a right kernel is quicker than this.
  Result checked;          ///< What became of it on that slice.
};

/// Whether it should wait for find_hopeless, and not run at once with the default.
bool may_be_hopeless(const TrialContext& context, const Problem& problem, const Candidate& candidate);

/// Those of `waiting` that are hopeless and get their verdict on a slice. `tried` are the rest of their race, which
/// have run in full. No result is changed.
std::vector<Hopeless> find_hopeless(const TrialContext& context, const Problem& problem, const Race& waiting,
                                    const Race& tried);

/// Gives its result the slice's verdict and the estimated time.
void conclude(const TrialContext& context, const Problem& problem, const Hopeless& hopeless);

}  // namespace convrig::trial
