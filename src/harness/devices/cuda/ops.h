#pragma once

#include "harness/devices/cuda/runtime.h"

namespace convrig::devices::cuda {

/// The checker's operations in a GPU's memory, all queued on one stream.
class GpuOps final : public check::DeviceOps {
 public:
  explicit GpuOps(cudaStream_t stream);

  check::Allowance allowance() const override;
  int64_t free_bytes() override;
  check::Memory allocate(int64_t bytes) override;
  void set_bytes(void* data, int64_t bytes, uint8_t value) override;
  void upload(void* to, const void* from, int64_t bytes) override;
  void download(void* to, const void* from, int64_t bytes) override;
  void fill(const Tensor& tensor, const check::Pattern& pattern) override;
  void fill_terms(const check::TermFill& terms, const check::Pattern& pattern) override;
  void copy(const Tensor& from, const Tensor& to) override;
  void contract(const check::Contraction& contraction, const check::Expected& expected) override;
  void expect_epilogue(const check::EpiloguePass& pass, const check::Expected& expected) override;
  void apply_epilogue(const check::EpiloguePass& pass) override;
  void sum_channels(const Tensor& from, const Tensor& sums, void* scratch) override;
  bool has_queue() const override { return true; }
  void stall() override;
  void settle() override;
  check::Findings inspect(const check::Inspection& inspection) override;

 private:
  cudaStream_t stream_;
  check::Memory device_inspected_;
  HostMemory host_inspected_;
};

}  // namespace convrig::devices::cuda
