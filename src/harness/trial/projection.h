#pragma once

#include <span>

#include "core/problem.h"

namespace convrig::trial {

/// What a kernel's time on a slice says of its time on the whole problem.
class Projection {
 public:
  /// `on_smaller_us` is its time on the next smaller slice, or 0.
  Projection(const Problem& whole, std::span<const Problem> slices, size_t slice, double on_smaller_us);

  bool has_grown(double time_us) const { return on_smaller_us_ > 0 && on_smaller_us_ < time_us; }
  bool needs_larger_slice(double time_us) const;

  double least_us(double time_us) const;
  double likely_us(double time_us) const;
  double most_us(double time_us) const { return time_us * scale_; }

 private:
  double unproven_scale(double time_us) const;

  const Problem& whole_;
  const Problem& slice_;
  const Problem& smaller_;
  double scale_;
  double smaller_scale_;
  double on_smaller_us_;
  bool has_larger_slice_;
  bool has_many_groups_;
};

}  // namespace convrig::trial
