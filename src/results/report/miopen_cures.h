#pragma once

#include "results/report/errata.h"
#include "results/report/view.h"

// What a user can do about a wrong or slow solver of MIOpen's.
namespace convrig::report {

inline constexpr std::string_view kMiopenBackend = "miopen";

/// For each wrong solver and each slow default: the variable that turns it off, and commands that show the fault.
std::vector<Finding> miopen_cures(const Run& run);

/// A shell file that sets those variables. Says what that does to the other problems.
std::string write_miopen_errata(const std::vector<Run>& runs, const ErrataOptions& options, Messages& messages);

}  // namespace convrig::report
