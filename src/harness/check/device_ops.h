#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "harness/check/comparison.h"
#include "harness/check/epilogue.h"

namespace convrig::check {

class OutOfMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A block of a device's memory, aligned to 256 bytes or more.
using Memory = std::unique_ptr<char, std::function<void(char*)>>;

struct Span {
  const char* data = nullptr;
  int64_t bytes = 0;
};

/// All that is looked at after a kernel has run, so that a device need answer only once.
struct Inspection {
  std::vector<Span> guards;  ///< Each should hold nothing but `guard_byte`.
  uint8_t guard_byte = 0;
  std::vector<Span> inputs;  ///< At most two. Checksummed in whole 8-byte words, which may reach into the guard zone.
  std::vector<Comparison> comparisons;
};

/// The answers to an Inspection, in its order.
struct Findings {
  std::vector<bool> guard_damaged;
  std::vector<uint64_t> checksums;
  std::vector<Tally> tallies;
};

/// How much of its own work a device can afford for one problem.
struct Allowance {
  double reference_flops = 0;  ///< Past this, a sample of the outputs is checked.
  double sparse_seconds = 0;   ///< For one kernel's sparse rounds after the first few.
  double winner_sparse_seconds = 0;
  int64_t guard_bytes = 0;        ///< On each side of every buffer.
  int64_t first_block_bytes = 0;  ///< What each of an arena's blocks has from the start.
};

/// What the checker needs done in a device's memory. Operations run in order, and may only be queued when they return.
class DeviceOps {
 public:
  virtual ~DeviceOps() = default;

  virtual Allowance allowance() const = 0;
  /// How many more bytes could be allocated.
  virtual int64_t free_bytes() = 0;
  /// Throws OutOfMemory.
  virtual Memory allocate(int64_t bytes) = 0;

  virtual void set_bytes(void* data, int64_t bytes, uint8_t value) = 0;
  /// Both are done with the host's memory when they return.
  virtual void upload(void* to, const void* from, int64_t bytes) = 0;
  virtual void download(void* to, const void* from, int64_t bytes) = 0;

  virtual void fill(const Tensor& tensor, const Pattern& pattern) = 0;
  virtual void fill_terms(const TermFill& terms, const Pattern& pattern) = 0;
  /// Between views of equal sizes, whatever their strides and element types.
  virtual void copy(const Tensor& from, const Tensor& to) = 0;
  /// Adds the contraction's sums to those in `expected`.
  virtual void contract(const Contraction& contraction, const Expected& expected) = 0;
  /// Applies expect_epilogue_at to every sum.
  virtual void expect_epilogue(const EpiloguePass& pass, const Expected& expected) = 0;
  /// These two are the passes that follow an unfused kernel, and are part of its time.
  virtual void apply_epilogue(const EpiloguePass& pass) = 0;
  /// `scratch` has kChannelSumSplits floats for each channel.
  virtual void sum_channels(const Tensor& from, const Tensor& sums, void* scratch) = 0;
  /// Whether work is queued, and not done at once.
  virtual bool has_queue() const { return false; }
  /// Holds the queue up for a moment, so that what follows is all queued before any of it starts.
  virtual void stall() {}
  /// Waits for the work of every queue, and not only of ours.
  virtual void settle() {}
  /// Waits for everything queued.
  virtual Findings inspect(const Inspection& inspection) = 0;
};

}  // namespace convrig::check
