#pragma once

#include <string>
#include <vector>

#include "core/workload.h"

namespace convrig::report {

/// Tells apart the copies of a workload that `--dtype a,b` or `--layout a,b` made. They are alternatives, so their
/// times must not be added up. A workload whose layers merely differ in dtype or layout is one whole.
class Variants {
 public:
  Variants() = default;
  explicit Variants(const std::vector<const Entry*>& entries);

  /// "bf16", "nhwc" or "bf16 nhwc"; empty if the workload is one whole.
  std::string label_of(const Problem& problem) const;
  /// Each label, in order of first appearance.
  const std::vector<std::string>& labels() const { return labels_; }

 private:
  bool by_dtype_ = false;
  bool by_layout_ = false;
  std::vector<std::string> labels_{""};
};

/// " in nhwc", or nothing for an empty label.
inline std::string in_variant(const std::string& label) { return label.empty() ? "" : " in " + label; }

}  // namespace convrig::report
