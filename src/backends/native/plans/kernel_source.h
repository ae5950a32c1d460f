#pragma once

#include <optional>

#include "backends/native/plans/estimate.h"

namespace convrig::native {

/// The `count` most promising kernels that differ enough to be worth a race, the likeliest first. Throws an
/// unsupported backends::Failure if no tiling fits.
std::vector<Program> programs_for(const Layer& layer, const Gpu& gpu, size_t count);

/// A kernel's text follows from the layer and the name alone, whatever GPU it was chosen for.
std::optional<Program> program_named(const Layer& layer, std::string_view name);

/// All of a program's device code. Tests put primitives of their own in place of the GPU's.
std::string source_of(const Program& program, std::string_view primitives);

}  // namespace convrig::native
