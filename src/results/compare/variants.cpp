#include "results/compare/variants.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace convrig::report {
namespace {

struct VariantField {
  std::string (*value)(const Problem&);
  void (*clear)(Problem&);
};

constexpr VariantField kDtypeField{[](const Problem& problem) { return std::string(name(problem.dtype)); },
                                   [](Problem& problem) { problem.dtype = Dtype::f32; }};
constexpr VariantField kLayoutField{describe_layouts, [](Problem& problem) { problem.set_layouts(Layout::nchw); }};

// Results do not record the flags. The sign of them is a value most of whose problems have a twin, with the same count,
// that differs only in this field.
bool has_alternatives(const std::vector<const Entry*>& entries, const VariantField& field) {
  std::unordered_map<Problem, std::vector<const Entry*>, ProblemHash> alike;
  for (const Entry* entry : entries) {
    Problem problem = entry->problem;
    field.clear(problem);
    alike[std::move(problem)].push_back(entry);
  }
  std::map<std::string, int64_t> with_twin_less_without;
  for (const auto& [problem, group] : alike) {
    for (const Entry* entry : group) {
      const bool has_twin = std::ranges::count(group, entry->count, &Entry::count) > 1;
      with_twin_less_without[field.value(entry->problem)] += has_twin ? 1 : -1;
    }
  }
  return std::ranges::any_of(with_twin_less_without, [](const auto& value) { return value.second > 0; });
}

}  // namespace

Variants::Variants(const std::vector<const Entry*>& entries)
    : by_dtype_(has_alternatives(entries, kDtypeField)), by_layout_(has_alternatives(entries, kLayoutField)) {
  if (!by_dtype_ && !by_layout_) return;
  labels_.clear();
  for (const Entry* entry : entries) {
    std::string label = label_of(entry->problem);
    if (std::ranges::count(labels_, label) == 0) labels_.push_back(std::move(label));
  }
}

std::string Variants::label_of(const Problem& problem) const {
  return fmt::format("{}{}{}", by_dtype_ ? kDtypeField.value(problem) : "", by_dtype_ && by_layout_ ? " " : "",
                     by_layout_ ? kLayoutField.value(problem) : "");
}

}  // namespace convrig::report
