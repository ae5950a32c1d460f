#include "harness/devices/cuda/ops.h"

#include "harness/check/arena.h"
#include "harness/devices/cuda/kernels.h"

namespace convrig::devices::cuda {

GpuOps::GpuOps(cudaStream_t stream)
    : stream_(stream),
      device_inspected_(allocate(sizeof(InspectionResult))),
      host_inspected_(mapped_memory(sizeof(InspectionResult))) {}

check::Allowance GpuOps::allowance() const {
  // A fraction of a second on a GPU with fast f64, and some seconds on one without.
  return {.reference_flops = 2e12,
          .sparse_seconds = 0.01,
          .winner_sparse_seconds = 10,
          .guard_bytes = 256 << 10,
          .first_block_bytes = 1 << 30};
}

int64_t GpuOps::free_bytes() {
  size_t free = 0;
  size_t total = 0;
  require(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(free);
}

check::Memory GpuOps::allocate(int64_t bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMalloc(&block, static_cast<size_t>(bytes));
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw check::OutOfMemory("the GPU refused " + check::format_bytes(bytes));
  }
  require(status);
  return {static_cast<char*>(block), [](char* data) { cudaFree(data); }};
}

void GpuOps::set_bytes(void* data, int64_t bytes, uint8_t value) {
  if (bytes > 0) require(cudaMemsetAsync(data, value, static_cast<size_t>(bytes), stream_));
}

void GpuOps::upload(void* to, const void* from, int64_t bytes) {
  // From ordinary memory, this returns once the bytes are in a buffer of the driver's.
  require(cudaMemcpyAsync(to, from, static_cast<size_t>(bytes), cudaMemcpyHostToDevice, stream_));
}

void GpuOps::download(void* to, const void* from, int64_t bytes) {
  require(cudaMemcpyAsync(to, from, static_cast<size_t>(bytes), cudaMemcpyDeviceToHost, stream_));
  require(cudaStreamSynchronize(stream_));
}

void GpuOps::fill(const Tensor& tensor, const check::Pattern& pattern) {
  queue_fill(tensor, pattern, stream_);
  require(cudaGetLastError());
}

void GpuOps::fill_terms(const check::TermFill& terms, const check::Pattern& pattern) {
  queue_fill_terms(terms, pattern, stream_);
  require(cudaGetLastError());
}

void GpuOps::copy(const Tensor& from, const Tensor& to) {
  queue_copy(from, to, stream_);
  require(cudaGetLastError());
}

void GpuOps::contract(const check::Contraction& contraction, const check::Expected& expected) {
  queue_contraction(contraction, expected, stream_);
  require(cudaGetLastError());
}

void GpuOps::expect_epilogue(const check::EpiloguePass& pass, const check::Expected& expected) {
  queue_expected_epilogue(pass, expected, stream_);
  require(cudaGetLastError());
}

void GpuOps::apply_epilogue(const check::EpiloguePass& pass) {
  queue_epilogue(pass, stream_);
  require(cudaGetLastError());
}

void GpuOps::sum_channels(const Tensor& from, const Tensor& sums, void* scratch) {
  queue_channel_sums(from, sums, static_cast<float*>(scratch), stream_);
  require(cudaGetLastError());
}

void GpuOps::stall() {
  queue_pause(stream_);
  require(cudaGetLastError());
}

void GpuOps::settle() { require(cudaDeviceSynchronize()); }

check::Findings GpuOps::inspect(const check::Inspection& inspection) {
  if (inspection.guards.size() > Zones::kMostGuards || inspection.inputs.size() > Zones::kMostInputs ||
      inspection.comparisons.size() > std::extent_v<decltype(InspectionResult::tallies)>) {
    throw std::length_error("too much to inspect at once");
  }
  Zones zones{.guards = static_cast<int>(inspection.guards.size()),
              .inputs = static_cast<int>(inspection.inputs.size()),
              .guard_byte = inspection.guard_byte};
  size_t zone = 0;
  for (const auto* spans : {&inspection.guards, &inspection.inputs}) {
    for (const check::Span span : *spans) {
      zones.data[zone] = span.data;
      zones.bytes[zone++] = span.bytes;
    }
  }

  auto* on_device = reinterpret_cast<InspectionResult*>(device_inspected_.get());
  set_bytes(on_device, sizeof(InspectionResult), 0);
  queue_zone_scan(zones, on_device, stream_);
  for (size_t i = 0; i < inspection.comparisons.size(); ++i) {
    queue_comparison(inspection.comparisons[i], &on_device->tallies[i], stream_);
  }
  require(cudaGetLastError());
  download(host_inspected_.get(), on_device, sizeof(InspectionResult));

  const auto& inspected = *static_cast<const InspectionResult*>(host_inspected_.get());
  const uint64_t* of_inputs = inspected.of_zone + zones.guards;
  return {std::vector<bool>(inspected.of_zone, of_inputs),
          {of_inputs, of_inputs + zones.inputs},
          {inspected.tallies, inspected.tallies + inspection.comparisons.size()}};
}

}  // namespace convrig::devices::cuda
