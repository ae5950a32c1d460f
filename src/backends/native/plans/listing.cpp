#include "backends/native/plans/listing.h"

namespace convrig::native {
namespace {

// Each costs about half a second of one core to compile, and a fourth gains under 1%.
constexpr size_t kRaced = 3;
constexpr size_t kRacedIfExhaustive = 32;

using KernelSources = std::vector<KernelSource>;

}  // namespace

void list_kernels(const convrig_problem& problem, const Gpu& gpu, convrig_listing& listing) {
  const Layer layer = layer_of(problem);
  KernelSources kernels;
  if (listing.wanted == nullptr) {
    kernels = kernels_for(layer, gpu, listing.exhaustive != 0 ? kRacedIfExhaustive : kRaced);
  } else if (std::optional<KernelSource> kernel = kernel_named(layer, listing.wanted)) {
    kernels.push_back(*std::move(kernel));
  }
  for (const KernelSource& kernel : kernels) listing.add(&listing, kernel.name.c_str(), nullptr, CONVRIG_SLOW_BUILD);
  listing.context = new KernelSources(std::move(kernels));
}

const KernelSource& listed_kernel(void* context, size_t position) {
  return static_cast<KernelSources*>(context)->at(position);
}

void forget_kernels(void* context) { delete static_cast<KernelSources*>(context); }

std::array<void*, 6> operands_of(convrig_direction direction, const convrig_buffers& buffers) {
  if (direction == CONVRIG_FWD)
    return {buffers.x, buffers.w, buffers.y, buffers.workspace, buffers.bias, buffers.residual};
  if (direction == CONVRIG_BWD_DATA)
    return {buffers.y, buffers.w, buffers.x, buffers.workspace, buffers.bias, buffers.residual};
  return {buffers.x, buffers.y, buffers.w, buffers.workspace, buffers.bias, buffers.residual};
}

}  // namespace convrig::native
