#include "models/compare/divergence.h"

#include <algorithm>
#include <map>

#include "models/compare/tolerance.h"

namespace convrig::models {
namespace {

// A layer's distance must be this many times all before it to be named while still within the tolerance.
constexpr double kTellingJump = 30;

// The relative distance that rounding alone gives a long sum: a few units in the last place.
double rounding_distance(ScalarType element) {
  constexpr double kUnits = 8;
  return kUnits * (element == ScalarType::bf16  ? 0x1p-8
                   : element == ScalarType::f16 ? 0x1p-11
                   : element == ScalarType::f64 ? 0x1p-53
                                                : 0x1p-24);
}

ScalarType real_part(ScalarType element) {
  return element == ScalarType::complex64    ? ScalarType::f32
         : element == ScalarType::complex128 ? ScalarType::f64
                                             : element;
}

ScalarType precision_of(const Layer& layer, const LayerJudging& judging) {
  const ScalarType element = real_part(layer.element);
  if (element == ScalarType::f32 && judging.tf32) return ScalarType::f16;
  return is_floating(element) ? element : ScalarType::f64;
}

ScalarType coarser(ScalarType a, ScalarType b) { return rounding_distance(a) > rounding_distance(b) ? a : b; }

}  // namespace

LayerFindings find_divergence(const Layers& reference, const Layers& target, const LayerJudging& judging) {
  std::map<std::pair<int64_t, std::string_view>, const Layer*> expected;
  for (const Layer& layer : reference) expected[{layer.line, layer.name}] = &layer;

  LayerFindings findings;
  // Rounding is handed on, so the coarsest dtype so far sets the limit.
  ScalarType coarsest = ScalarType::f64;
  double worst = 0;
  double steepest = 0;
  std::optional<Divergence> steepest_layer;
  for (const Layer& layer : target) {
    const auto found = expected.find({layer.line, layer.name});
    if (found == expected.end()) continue;
    ++findings.compared;
    const ScalarType own = coarser(precision_of(layer, judging), precision_of(*found->second, judging));
    coarsest = coarser(coarsest, own);
    const double distance = relative_distance(*found->second, layer);
    const bool discrete = is_discrete(layer.element);
    const bool beyond = distance > (discrete ? 0 : bounds_at(judging.tolerance, coarsest).rtol);
    if (beyond && (found->second->draws || (discrete && worst > 0))) {
      findings.undecided = *found->second;
      break;
    }
    if (const double jump = distance / std::max(worst, rounding_distance(coarsest)); jump > steepest) {
      steepest = jump;
      steepest_layer = {layer, distance};
    }
    // A fault may start within the tolerance and be amplified later, so the steepest rise is named, if there is one.
    if (beyond) {
      findings.first = steepest >= kTellingJump ? steepest_layer : Divergence{layer, distance};
      return findings;
    }
    if (!findings.excused && distance > bounds_at(judging.tolerance, own).rtol) findings.excused = {layer, distance};
    worst = std::max(worst, distance);
  }
  if (judging.outputs_are_wrong && steepest >= kTellingJump) findings.first = steepest_layer;
  return findings;
}

}  // namespace convrig::models
