#pragma once

#include <cuda_runtime_api.h>

#include "harness/check/comparison.h"
#include "harness/check/epilogue.h"

// Each function only queues its kernels.
namespace convrig::devices::cuda {

/// An Inspection's guard zones and inputs, as a kernel takes them.
struct Zones {
  static constexpr int kMostGuards = 16;
  static constexpr int kMostInputs = 2;

  const char* data[kMostGuards + kMostInputs];
  int64_t bytes[kMostGuards + kMostInputs];
  int guards;
  int inputs;
  uint8_t guard_byte;
};

/// What the inspecting kernels add to.
struct InspectionResult {
  uint64_t of_zone[Zones::kMostGuards + Zones::kMostInputs];  ///< Not 0 for a damaged guard; an input's checksum.
  check::Tally tallies[2];
};

void queue_fill(const Tensor& tensor, const check::Pattern& pattern, cudaStream_t stream);
void queue_fill_terms(const check::TermFill& terms, const check::Pattern& pattern, cudaStream_t stream);
void queue_copy(const Tensor& from, const Tensor& to, cudaStream_t stream);
void queue_contraction(const check::Contraction& contraction, const check::Expected& expected, cudaStream_t stream);
void queue_expected_epilogue(const check::EpiloguePass& pass, const check::Expected& expected, cudaStream_t stream);
void queue_epilogue(const check::EpiloguePass& pass, cudaStream_t stream);
void queue_channel_sums(const Tensor& from, const Tensor& sums, float* parts, cudaStream_t stream);
void queue_zone_scan(const Zones& zones, InspectionResult* inspected, cudaStream_t stream);
void queue_comparison(const check::Comparison& comparison, check::Tally* tally, cudaStream_t stream);

/// Reads the bytes `passes` times through the L2 cache, and writes nothing.
void queue_read(const void* data, int64_t bytes, int passes, cudaStream_t stream);
void queue_nothing(cudaStream_t stream);
/// Holds the stream for about a quarter of a millisecond.
void queue_pause(cudaStream_t stream);
/// Holds the stream until `open` is not 0. If that takes too long, it gives up and sets `timed_out`.
void queue_gate(const volatile int* open, volatile int* timed_out, cudaStream_t stream);

}  // namespace convrig::devices::cuda
