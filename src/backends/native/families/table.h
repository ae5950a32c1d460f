#pragma once

#include <span>

#include "backends/native/plans/estimate.h"

namespace convrig::native {

/// A family's part in a layer's race. A last resort has one only if no family before it has a tiling.
enum class Fit { none, last_resort, raced };

/// Kernels made from one set of templates.
struct Family {
  std::string_view name;
  Fit (*fit)(const Layer&);

  /// Visits every tiling that might fit some GPU, always in the same order.
  void (*tilings)(const Layer&, const Visit&);
  /// For the forward pass and the data gradient, and for the filter's gradient.
  std::array<Costs, 2> costs;
  /// How many times the usual number of kernels it sends to a race, where its estimate is less sure.
  size_t share_of_race = 1;
  /// The start of its kernels' names, if that is not its own name.
  std::string_view (*label)(const Layer&) = nullptr;

  const Costs& costs_for(const Layer& layer) const { return costs[layer.direction == CONVRIG_BWD_WEIGHT ? 1 : 0]; }
};

std::span<const Family> families();

/// For a layer that no family has a tiling for.
const char* why_no_kernel(const Layer& layer);

void depthwise_tilings(const Layer& layer, const Visit& visit);
void toeplitz_tilings(const Layer& layer, const Visit& visit);
void scatter_tilings(const Layer& layer, const Visit& visit);
void matrix_data_tilings(const Layer& layer, const Visit& visit);
void matrix_weight_tilings(const Layer& layer, const Visit& visit);
void packed_data_tilings(const Layer& layer, const Visit& visit);
void packed_weight_tilings(const Layer& layer, const Visit& visit);

}  // namespace convrig::native
