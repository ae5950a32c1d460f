#pragma once

#include "backends/native/plans/kernel_source.h"

// Kernels in the terms of the plug-in interface.
namespace convrig::native {

/// Offers the kernels that are raced for a problem, and keeps them in the listing's context. Throws a
/// backends::Failure.
void list_kernels(const convrig_problem& problem, const Gpu& gpu, convrig_listing& listing);
const KernelSource& listed_kernel(void* context, size_t position);
void forget_kernels(void* context);

/// The buffers, in the order of Operand.
std::array<void*, 6> operands_of(convrig_direction direction, const convrig_buffers& buffers);

}  // namespace convrig::native
