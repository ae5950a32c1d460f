#pragma once

#include <map>
#include <optional>

#include "backends/native/families/table.h"

namespace convrig::native {

/// Every function takes the same six pointers: the direction's two inputs, its result, the workspace, the bias and the
/// residual.
struct Launch {
  const char* function = "";
  int blocks = 0, threads = 0, shared_bytes = 0;
};

/// A kernel's text, and the launches that make one convolution. Each launch but the first waits inside for the one
/// before it, so it may be started early.
struct KernelSource {
  std::string name;
  std::string constants;
  std::vector<std::string_view> primitives{"primitives"}, parts;  ///< Templates, by name.
  std::vector<Launch> launches;
  size_t workspace = 0;
  bool wgmma = false;
};

/// About `count` of each family's most promising kernels that differ enough to be worth a race, the likeliest first.
/// Throws an unsupported backends::Failure if there are none.
std::vector<KernelSource> kernels_for(const Layer& layer, const Gpu& gpu, size_t count);

/// A kernel's text follows from the layer and the name alone, whatever GPU it was chosen for.
std::optional<KernelSource> kernel_named(const Layer& layer, std::string_view name);

struct FamilyUse {
  const Family* family;
  ResourceUse use;
};

/// Of every tiling, by its kernel's name.
std::map<std::string, FamilyUse> resource_uses(const Layer& layer);

/// All of a kernel's device code. Tests put primitives of their own in place of the GPU's.
std::string text_of(const KernelSource& kernel, std::string_view other_primitives = {});

}  // namespace convrig::native
