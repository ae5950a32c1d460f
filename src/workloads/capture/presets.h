#pragma once

#include "workloads/zoo/grid.h"

namespace convrig::capture {

/// The grids of models and sizes from which Composable Kernel makes its test data (generate_test_dataset.sh).
enum class Preset { small, half, full };

/// One model on one input.
struct Run {
  std::string model;
  zoo::Input input;
};

/// Models come in the order of their names, as in CK's files.
std::vector<Run> runs_of(Preset preset);

}  // namespace convrig::capture

template <>
inline constexpr auto convrig::kNames<convrig::capture::Preset> = std::to_array<std::string_view>({"small", "half",
                                                                                                   "full"});
