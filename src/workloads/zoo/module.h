#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "core/workload.h"

// The vocabulary in which the built-in models are described. Only shapes flow through it, so layers that keep a shape
// (normalisation, activations, residual sums) appear in no description.
namespace convrig::zoo {

/// The shape of a feature map, without the batch.
struct Features {
  int64_t channels = 0;
  std::vector<int64_t> sizes;  ///< Outermost first.
};

/// One value for all spatial axes, or one for each.
class PerAxis {
 public:
  PerAxis(int64_t all) : values_{all, all, all} {}
  PerAxis(int64_t height, int64_t width) : values_{height, width} {}
  PerAxis(int64_t frames, int64_t height, int64_t width) : values_{frames, height, width} {}

  int64_t operator[](size_t axis) const { return values_.at(axis); }

 private:
  std::array<int64_t, kMaxRank> values_;
};

/// How a filter or a pool slides over its input.
struct Window {
  PerAxis size = 1;
  PerAxis stride = 1;
  PerAxis pad = 0;
};

/// An odd window, padded so that only the stride changes the size.
Window centred(PerAxis size, PerAxis stride = 1);

/// Whether a pool keeps a last window that hangs over the edge (PyTorch's ceil_mode).
enum class Rounding { down, up };

/// A place in a model's tree of names, through which layers are applied. A layer that does not fit its input throws a
/// Refusal that names it.
class Module {
 public:
  /// The root. Each convolution is appended to `layers`.
  Module(int64_t batch, std::vector<Entry>& layers) : batch_(batch), layers_(layers) {}

  /// A child: root / "layer1" / 0 is "layer1.0".
  Module operator/(std::string_view child) const;
  Module operator/(int index) const { return *this / std::to_string(index); }

  /// The same place, with a bias in each convolution at or below it.
  Module biased() const;

  /// Applies this module as a convolution; by default 1x1.
  Features conv(const Features& input, int64_t channels, const Window& window = {}, int64_t groups = 1) const;
  Features depthwise(const Features& input, const Window& window) const;
  /// Max and average pools have the same shapes.
  Features pool(Features input, const Window& window, Rounding rounding = Rounding::down) const;

 private:
  int64_t batch_;
  std::vector<Entry>& layers_;
  std::string path_;
  bool has_bias_ = false;
};

/// Joins branches along their channels.
Features concat(std::initializer_list<Features> branches);
Features global_pool(Features input);

}  // namespace convrig::zoo
