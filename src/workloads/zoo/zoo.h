#pragma once

#include <span>

#include "workloads/zoo/module.h"

namespace convrig::zoo {

/// What a model is given. An image model ignores `frames`.
struct Input {
  int64_t batch = 4;
  int64_t channels = 3;
  int64_t frames = 16;
  int64_t height = 224;
  int64_t width = 224;

  bool operator==(const Input&) const = default;
};

struct Model {
  std::string_view name;  ///< As torchvision spells it.
  void (*describe)(const Module& net, Features input);
  bool is_video = false;

  std::vector<int64_t> input_shape(const Input& input) const;
  std::vector<int64_t> output_shape(const Input& input) const;
  /// The forward convolutions in the order of their calls, unmerged, in f32 and nchw. Their origin is the model's name.
  /// Throws a Refusal that names the layer, if the input does not fit.
  std::vector<Entry> layers(const Input& input) const;
};

std::span<const Model> all_models();
/// Null if no built-in model has this name.
const Model* find_model(std::string_view name);
/// "did you mean resnet50?", from the built-in names and `others`; empty if none is close.
std::string suggest_model(std::string_view misspelt, const std::vector<std::string>& others = {});

}  // namespace convrig::zoo
