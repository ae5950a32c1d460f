#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/samples/tensor.h"

namespace convrig::models {

/// A Python number. An integer keeps all its digits, which a double may not.
struct MetaNumber {
  double real = 0;
  std::optional<int64_t> integer;
};

/// An attribute that may be absent, None or a number: the frameworks' scripts give each its own meaning.
struct MetaSetting {
  bool given = false;
  std::optional<MetaNumber> number;

  /// `otherwise` if it is absent, and nothing if it is None.
  std::optional<double> real_or(std::optional<double> otherwise) const {
    if (!given) return otherwise;
    return number ? std::optional(number->real) : std::nullopt;
  }
};

/// One class of a weight_meta.py or input_meta.py.
struct TensorMeta {
  std::string class_name;
  std::string place;  ///< "file:line".
  std::string name;
  Shape shape;
  ScalarType element = ScalarType::f32;
  MetaSetting mean, std, min_val, max_val;
  std::optional<std::vector<MetaNumber>> data;
};

/// Reads the classes in file order, without running anything. Throws a Refusal that gives the file and line.
std::vector<TensorMeta> parse_meta_file(std::string_view text, const std::string& file);

}  // namespace convrig::models
