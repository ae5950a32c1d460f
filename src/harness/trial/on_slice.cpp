#include "harness/trial/on_slice.h"

#include "harness/check/checker.h"

namespace convrig::trial {

OnSlice::OnSlice(const TrialContext& context, size_t slice, const Race& candidates, bool with_reference) {
  for (const Candidate& whole : candidates) {
    Kernel* kernel = whole.kernel->on_slice(slice);
    if (kernel != nullptr) pairs_.push_back({whole, {kernel, &results_.emplace_back(*whole.result), whole.is_users}});
  }
  if (pairs_.empty()) return;
  try {
    check::admit(buffers_.emplace(*context.slice_arena, context.slices[slice], with_reference), for_checker());
    std::erase_if(pairs_, [](const Pair& pair) { return !pair.part.result->is_in_play(); });
  } catch (const check::OutOfMemory&) {
    pairs_.clear();
  }
}

std::vector<check::Candidate> OnSlice::for_checker() const {
  std::vector<check::Candidate> parts;
  parts.reserve(pairs_.size());
  for (const Pair& pair : pairs_) parts.push_back(pair.part.for_checker());
  return parts;
}

}  // namespace convrig::trial
