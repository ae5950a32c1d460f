#include "models/compiler_check.h"

#include <algorithm>

#include "models/layer_check.h"

namespace convrig::models {
namespace {

// Short parts compile quickly, so the search starts among them, and lengthens them by this factor.
constexpr int64_t kPartGrowth = 4;

}  // namespace

void add_compiler_findings(PartRun& parts, const std::function<bool(const PartOutputs&)>& is_wrong,
                           const Sample& sample, ModelResult& result) {
  if (is_wrong(parts.uncompiled())) return result.add_note("it is wrong without the compiler too");
  // With `right` operations compiled the outputs are right, and with `wrong` they are not.
  int64_t right = 0;
  int64_t wrong = parts.operations() + 1;
  std::optional<Layer> culprit;
  while (wrong - right > 1) {
    const int64_t count =
        culprit ? (right + wrong) / 2 : std::clamp<int64_t>(right * kPartGrowth, 1, parts.operations());
    const PartOutputs part = parts.with_compiled(count);
    if (is_wrong(part)) {
      wrong = count;
      culprit = part.operation;
    } else {
      right = count;
    }
  }
  if (!culprit) return result.add_note("it is right without the compiler, and also when it is compiled anew in parts");
  result.layer = diverging_layer(*culprit);
  result.add_note(fmt::format("it is right without the compiler, and goes wrong as soon as {} is compiled",
                              layer_place(*culprit, sample)));
}

}  // namespace convrig::models
