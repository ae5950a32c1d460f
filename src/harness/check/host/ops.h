#pragma once

#include "harness/check/device_ops.h"

namespace convrig::check {

/// The checker's operations in the host's memory, on OpenMP's threads.
class HostOps : public DeviceOps {
 public:
  Allowance allowance() const override;
  int64_t free_bytes() override;
  Memory allocate(int64_t bytes) override;
  void set_bytes(void* data, int64_t bytes, uint8_t value) override;
  void upload(void* to, const void* from, int64_t bytes) override;
  void download(void* to, const void* from, int64_t bytes) override;
  void fill(const Tensor& tensor, const Pattern& pattern) override;
  void fill_terms(const TermFill& terms, const Pattern& pattern) override;
  void copy(const Tensor& from, const Tensor& to) override;
  void contract(const Contraction& contraction, const Expected& expected) override;
  void expect_epilogue(const EpiloguePass& pass, const Expected& expected) override;
  void apply_epilogue(const EpiloguePass& pass) override;
  void sum_channels(const Tensor& from, const Tensor& sums, void* scratch) override;
  /// Waits briefly for any thread that is at work and is not OpenMP's, whose own may just be spinning.
  void settle() override;
  Findings inspect(const Inspection& inspection) override;
};

}  // namespace convrig::check
