#include "models/compare/fingerprint.h"

#include <algorithm>
#include <cmath>

namespace convrig::models {
namespace {

// Sums are stored as integers, in this many parts of the norm.
constexpr double kSumUnits = 0x1p44;

// SplitMix64's finaliser. Stored fingerprints depend on it.
uint64_t scrambled(uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// Below this a device may flush values to zero, or keep few of their digits.
double smallest_normal(ScalarType element) { return element == ScalarType::f16 ? 0x1p-14 : 0x1p-100; }

}  // namespace

void Fingerprint::add(ScalarType element, std::string_view bytes) {
  constexpr double kLargest = 1e140;  // Its square can be summed.
  double values[1024];
  const size_t total = value_count(element, bytes);
  for (size_t first = 0; first < total; first += std::size(values)) {
    const std::span<double> some(values, std::min(std::size(values), total - first));
    read_values(element, bytes, first, some);
    for (const double value : some) {
      const uint64_t hash = scrambled(static_cast<uint64_t>(count++));
      if (!std::isfinite(value)) {
        ++not_finite;
        const uint64_t kind = std::isnan(value) ? 0 : value > 0 ? 1 : 2;
        not_finite_mark ^= static_cast<int64_t>(scrambled(hash + kind) >> 12);
        continue;
      }
      const double kept = std::clamp(value, -kLargest, kLargest);
      sums[hash % kSums] += kept * (static_cast<double>(hash >> 63) * 2 - 1);
      squares += kept * kept;
    }
  }
}

Record to_record(const Layer& layer) {
  const double norm = std::sqrt(layer.fingerprint.squares);
  Record::Integers sums;
  for (const double sum : layer.fingerprint.sums) sums.push_back(norm > 0 ? std::llround(sum / norm * kSumUnits) : 0);
  Record record;
  if (layer.line > 0) record.add("line", layer.line);
  record.add_text("name", layer.name);
  record.add_unless_empty("operation", layer.operation);
  record.add_text("dtype", name(layer.element));
  record.add("shape", layer.shape);
  record.add("norm", norm);
  record.add("not_finite", layer.fingerprint.not_finite);
  if (layer.fingerprint.not_finite > 0) record.add("not_finite_mark", layer.fingerprint.not_finite_mark);
  record.add("sums", std::move(sums));
  if (layer.draws) record.add("draws", true);
  return record;
}

Layer layer_from_record(const Record& record) {
  Layer layer{.line = record.integer("line").value_or(0),
              .name = record.text("name"),
              .operation = record.text("operation"),
              .element = parse_named<ScalarType>(record.text("dtype"), "dtype"),
              .shape = record.integers("shape").value_or(Shape()),
              .draws = record.flag("draws").value_or(false)};
  const double norm = record.real("norm").value_or(0);
  const Record::Integers sums = record.integers("sums").value_or(Record::Integers());
  if (sums.size() != Fingerprint::kSums) throw Refusal("a layer has {}", counted(std::ssize(sums), "sum"));
  for (size_t i = 0; i < sums.size(); ++i) layer.fingerprint.sums[i] = static_cast<double>(sums[i]) / kSumUnits * norm;
  layer.fingerprint.squares = norm * norm;
  layer.fingerprint.count = element_count(layer.shape);
  layer.fingerprint.not_finite = record.integer("not_finite").value_or(0);
  layer.fingerprint.not_finite_mark = record.integer("not_finite_mark").value_or(0);
  return layer;
}

std::string layers_text(const Layers& layers) {
  std::string text;
  for (const Layer& layer : layers) text += to_json(to_record(layer)) + '\n';
  return text;
}

Layers layers_from_text(std::string_view text) {
  Layers layers;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) layers.push_back(layer_from_record(record_from_json(line)));
  }
  return layers;
}

double relative_distance(const Layer& reference, const Layer& target) {
  const Fingerprint& expected = reference.fingerprint;
  const Fingerprint& actual = target.fingerprint;
  if (reference.shape != target.shape || expected.not_finite != actual.not_finite ||
      (expected.not_finite_mark != 0 && expected.not_finite_mark != actual.not_finite_mark)) {
    return INFINITY;
  }
  const double floor = smallest_normal(reference.element) * std::sqrt(static_cast<double>(expected.count) + 1);
  const double norm = std::max(std::sqrt(expected.squares), floor);
  double squares = 0;
  for (size_t i = 0; i < Fingerprint::kSums; ++i) {
    // What storing the sum rounded away is no difference.
    const double gap = std::max(std::abs(actual.sums[i] - expected.sums[i]) / norm - 1 / kSumUnits, 0.0);
    squares += gap * gap;
  }
  return std::sqrt(squares);
}

}  // namespace convrig::models
