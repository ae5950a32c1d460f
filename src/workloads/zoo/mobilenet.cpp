// The networks of inverted residual blocks:
// Sandler et al., "MobileNetV2: Inverted Residuals and Linear Bottlenecks" (2018);
// Tan et al., "MnasNet: Platform-Aware Neural Architecture Search for Mobile" (2018), variant B1;
// Howard et al., "Searching for MobileNetV3" (2019).
#include <algorithm>
#include <span>

#include "workloads/zoo/families.h"

namespace convrig::zoo {
namespace {

// The nearest multiple of 8, or the next one up if that would lose more than a tenth.
int64_t round_channels(double channels) {
  const int64_t nearest = std::max<int64_t>(8, static_cast<int64_t>(channels + 4) / 8 * 8);
  return static_cast<double>(nearest) < 0.9 * channels ? nearest + 8 : nearest;
}

// Equal blocks in a row, of which only the first has the stride.
struct Stack {
  int64_t expansion, channels;
  int repeats;
  int64_t stride;
  int64_t kernel = 3;
};

struct V3Block {
  int64_t kernel, expanded, channels;
  bool squeeze_excite;
  int64_t stride;
};

void mobilenet_v3(const Module& net, Features x, std::span<const V3Block> blocks) {
  int index = 0;
  x = (net / "features" / index++ / 0).conv(x, 16, centred(3, 2));
  for (const V3Block& shape : blocks) {
    const Module block = net / "features" / index++ / "block";
    int part = 0;
    if (shape.expanded != x.channels) x = (block / part++ / 0).conv(x, shape.expanded);
    x = (block / part++ / 0).depthwise(x, centred(shape.kernel, shape.stride));
    if (shape.squeeze_excite) {
      const Module gate = block.biased() / part++;
      const Features squeezed =
          (gate / "fc1").conv(global_pool(x), round_channels(static_cast<double>(x.channels) / 4));
      (gate / "fc2").conv(squeezed, x.channels);
    }
    x = (block / part / 0).conv(x, shape.channels);
  }
  (net / "features" / index / 0).conv(x, 6 * x.channels);
}

}  // namespace

void mobilenet_v2(const Module& net, Features x) {
  constexpr Stack kStacks[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                               {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  int index = 0;
  x = (net / "features" / index++ / 0).conv(x, 32, centred(3, 2));
  for (const Stack& stack : kStacks) {
    for (int repeat = 0; repeat < stack.repeats; ++repeat) {
      const Module block = net / "features" / index++ / "conv";
      int part = 0;
      if (stack.expansion > 1) x = (block / part++ / 0).conv(x, stack.expansion * x.channels);
      x = (block / part++ / 0).depthwise(x, centred(stack.kernel, repeat == 0 ? stack.stride : 1));
      x = (block / part).conv(x, stack.channels);
    }
  }
  (net / "features" / index / 0).conv(x, 1280);
}

void mnasnet(const Module& net, Features x, int64_t width_percent) {
  constexpr Stack kStacks[] = {{3, 24, 3, 2, 3}, {3, 40, 3, 2, 5},  {6, 80, 3, 2, 5},
                               {6, 96, 2, 1, 3}, {6, 192, 4, 2, 5}, {6, 320, 1, 1, 3}};
  const auto scaled = [&](int64_t channels) {
    return round_channels(static_cast<double>(channels * width_percent) / 100);
  };
  const Module layers = net / "layers";
  x = (layers / 0).conv(x, scaled(32), centred(3, 2));
  x = (layers / 3).depthwise(x, centred(3));
  x = (layers / 6).conv(x, scaled(16));
  int index = 8;
  for (const Stack& stack : kStacks) {
    for (int repeat = 0; repeat < stack.repeats; ++repeat) {
      const Module block = layers / index / repeat / "layers";
      x = (block / 0).conv(x, stack.expansion * x.channels);
      x = (block / 3).depthwise(x, centred(stack.kernel, repeat == 0 ? stack.stride : 1));
      x = (block / 6).conv(x, scaled(stack.channels));
    }
    ++index;
  }
  (layers / index).conv(x, 1280);
}

void mobilenet_v3_large(const Module& net, Features x) {
  constexpr V3Block kBlocks[] = {{3, 16, 16, false, 1},  {3, 64, 24, false, 2},  {3, 72, 24, false, 1},
                                 {5, 72, 40, true, 2},   {5, 120, 40, true, 1},  {5, 120, 40, true, 1},
                                 {3, 240, 80, false, 2}, {3, 200, 80, false, 1}, {3, 184, 80, false, 1},
                                 {3, 184, 80, false, 1}, {3, 480, 112, true, 1}, {3, 672, 112, true, 1},
                                 {5, 672, 160, true, 2}, {5, 960, 160, true, 1}, {5, 960, 160, true, 1}};
  mobilenet_v3(net, std::move(x), kBlocks);
}

void mobilenet_v3_small(const Module& net, Features x) {
  constexpr V3Block kBlocks[] = {{3, 16, 16, true, 2},  {3, 72, 24, false, 2}, {3, 88, 24, false, 1},
                                 {5, 96, 40, true, 2},  {5, 240, 40, true, 1}, {5, 240, 40, true, 1},
                                 {5, 120, 48, true, 1}, {5, 144, 48, true, 1}, {5, 288, 96, true, 2},
                                 {5, 576, 96, true, 1}, {5, 576, 96, true, 1}};
  mobilenet_v3(net, std::move(x), kBlocks);
}

}  // namespace convrig::zoo
