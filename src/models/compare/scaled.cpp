#include "models/compare/scaled.h"

#include <algorithm>
#include <cmath>

#include "models/compare/tolerance.h"

namespace convrig::models {
namespace {

// An output of zeros is this far from any other, so a limit that is no smaller checks nothing.
constexpr double kWholeNorm = 1;

double distance_to_namesake(const Layer& expected, const Layers& others) {
  const auto found =
      std::find_if(others.begin(), others.end(), [&](const Layer& other) { return other.name == expected.name; });
  return found == others.end() ? INFINITY : relative_distance(expected, *found);
}

std::optional<double> scaled_limit(const ScaledOutput& output, ScalarType precision, const ScaledJudging& judging) {
  // The weights do not reach it, so the first comparison has said all, and with an absolute bound for values near 0.
  if (output.noise == 0 && output.tf32_noise == 0 && !is_discrete(output.expected.element)) return std::nullopt;
  const bool as_tf32 = judging.tf32 && precision == ScalarType::f32;
  const double limit = std::max({bounds_at(judging.tolerance, as_tf32 ? ScalarType::f16 : precision).rtol, output.noise,
                                 as_tf32 ? output.tf32_noise : 0});
  return limit < kWholeNorm ? std::optional(limit) : std::nullopt;
}

}  // namespace

std::vector<ScaledOutput> scaled_outputs(const ScaledCalls& calls) {
  std::vector<ScaledOutput> outputs;
  outputs.reserve(calls.expected.size());
  for (const Layer& expected : calls.expected) {
    const auto moved = [&](const Layers& call) {
      return call.empty() ? 0 : std::min(distance_to_namesake(expected, call), kWholeNorm);
    };
    // Another device may draw other random numbers, so an output that they reach cannot be held to anything.
    const double noise = moved(calls.reseeded) > 0 ? kWholeNorm : moved(calls.jittered);
    outputs.push_back({expected, noise, moved(calls.jittered_as_tf32), moved(calls.zeroed)});
  }
  return outputs;
}

std::string scaled_text(const ScaledReference& reference) {
  std::string text = reference.scales + '\n';
  for (const ScaledOutput& output : reference.outputs) {
    Record record = to_record(output.expected);
    record.add_text("precision", name(reference.precision));
    record.add("noise", output.noise);
    record.add("tf32_noise", output.tf32_noise);
    record.add("reach", output.reach);
    text += to_json(record) + '\n';
  }
  return text;
}

ScaledReference scaled_from_text(std::string_view text) {
  ScaledReference reference;
  for (const std::string_view line : split(text, '\n')) {
    if (reference.scales.empty()) {
      reference.scales = trim(line);
    } else if (!trim(line).empty()) {
      const Record record = record_from_json(line);
      reference.precision = parse_named<ScalarType>(record.text("precision"), "precision");
      reference.outputs.push_back({layer_from_record(record), record.real("noise").value_or(0),
                                   record.real("tf32_noise").value_or(0), record.real("reach").value_or(0)});
    }
  }
  return reference;
}

std::optional<ScaledDifference> compare_scaled(const ScaledReference& reference, const Layers& target,
                                               const ScaledJudging& judging) {
  std::optional<ScaledDifference> worst;
  for (const ScaledOutput& output : reference.outputs) {
    const std::optional<double> limit = scaled_limit(output, reference.precision, judging);
    if (!limit) continue;
    const double distance = distance_to_namesake(output.expected, target);
    if (!worst || distance / *limit > worst->distance / worst->limit) worst = {output.expected.name, distance, *limit};
  }
  return worst;
}

bool sees_input(const ScaledReference& reference, const ScaledJudging& judging) {
  return std::any_of(reference.outputs.begin(), reference.outputs.end(), [&](const ScaledOutput& output) {
    const std::optional<double> limit = scaled_limit(output, reference.precision, judging);
    return limit && output.reach > *limit;
  });
}

}  // namespace convrig::models
