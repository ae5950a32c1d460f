#pragma once

#include "backends/native/plans/kernel_source.h"

// Programs in the terms of the plug-in interface.
namespace convrig::native {

/// Offers the kernels that are raced for a problem, and keeps them in the listing's context. Throws a
/// backends::Failure.
void list_programs(const convrig_problem& problem, const Gpu& gpu, convrig_listing& listing);
const Program& listed_program(void* context, size_t position);
void forget_programs(void* context);

/// A direction's two inputs and its result, in the order of a kernel's arguments.
std::array<void*, 3> operands_of(convrig_direction direction, const convrig_buffers& buffers);

}  // namespace convrig::native
