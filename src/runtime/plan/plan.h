#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/workload.h"
#include "runtime/loader/traits.h"

// What `tune` writes and `apply` reads.
namespace convrig::plan {

/// A verified kernel, and all that it depends on.
struct KernelChoice {
  std::string backend;
  std::string library;
  std::string name;
  std::string plugin;  ///< An absolute path; empty for one of convrig's own back ends.
  std::string plugin_hash;
  /// In which the kernel takes its tensors. They are the problem's, unless it was verified behind a conversion.
  Dtype dtype = Dtype::f32;
  Layout layout = Layout::nchw;
  bool takes_bias = false;  ///< It adds the bias, or makes its gradient, by itself.

  const loader::Traits& traits() const { return loader::traits_of(plugin.empty() ? backend : ""); }
};

/// What a program has asked of PyTorch's kernels, and so of ours.
struct Demands {
  bool deterministic = false;
  bool without_library = false;  ///< It has turned cuDNN off, or on the CPU oneDNN.
};

/// Why the kernel must not serve a program that asks for this, or nothing.
std::string why_not_allowed(const KernelChoice& kernel, Demands demands);

/// What runs one problem on one model of device, whether a call has a bias or not.
struct Decision {
  Entry entry;
  std::string device;
  std::optional<KernelChoice> kernel;  ///< Without one, the problem stays with PyTorch.
  std::string reason;                  ///< Why it stays.
  std::optional<double> torch_us;
  std::optional<double> time_us;
  /// A hash of the back ends and settings that were tried. With the same ones, there is no need to tune it again.
  std::string tried;
};

struct Plan {
  std::vector<Decision> decisions;

  const Decision* find(const Problem& problem, std::string_view device) const;
  /// Replaces the decision on the same problem and device, if there is one.
  void put(Decision decision);
};

/// Why no call of PyTorch's operators can be this problem, or nothing.
std::string why_not_routable(const Problem& problem);

/// As JSON, with a line for each decision. The file is replaced only once the new one is complete. Throws an Error.
void write_plan(const std::string& path, const Plan& plan);
/// Whether it is a regular file that starts as a plan does.
bool is_plan_file(const std::string& path);
/// Throws an Error that names the file, the place and the cause.
Plan read_plan(const std::string& path);

}  // namespace convrig::plan
