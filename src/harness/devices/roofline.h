#pragma once

#include <vector>

#include "core/problem.h"

namespace convrig::devices {

class Device;

/// The most that a device can do.
struct Roofline {
  struct Level {
    int64_t bytes;  ///< How much it holds.
    double gbps;
  };

  std::array<double, kNames<Dtype>.size()> tflops{};  ///< By Dtype; 0 where unknown.
  std::vector<Level> caches;                          ///< Smallest first.
  double memory_gbps = 0;
  double launch_us = 0;  ///< Of a kernel that does nothing.

  double& peak(Dtype dtype) { return tflops[static_cast<size_t>(dtype)]; }
};

/// The highest roofline measured on the device, kept in convrig's cache folder. Unless that is recent, it measures.
Roofline roofline_of(Device& device);

/// The roofline time of a lowered problem: the longest of its arithmetic at the peak, its bytes at the bandwidth of
/// the level that holds them, and an empty launch. Products with padding, and inputs that a stride skips, are left out,
/// since a kernel need not spend time on them.
double floor_us(const Problem& problem, const Roofline& roofline, bool cold);

}  // namespace convrig::devices
