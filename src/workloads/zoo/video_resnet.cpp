// Tran et al., "A Closer Look at Spatiotemporal Convolutions for Action Recognition" (2017): R3D, MC3 and R(2+1)D.
#include "workloads/zoo/families.h"

namespace convrig::zoo {
namespace {

PerAxis video_stride(VideoConv kind, int64_t stride) {
  return {kind == VideoConv::spatial ? 1 : stride, stride, stride};
}

Features video_block(const Module& block, const Features& input, VideoConv kind, int64_t channels, int64_t stride) {
  // The width at which a factorised pair has as many weights as the 3x3x3 layer that it replaces. torchvision works it
  // out for a block's first pair, and uses it for the second too.
  const int64_t middle = 27 * input.channels * channels / (9 * input.channels + 3 * channels);
  const auto layer = [&](const Module& module, Features x, int64_t step) {
    if (kind == VideoConv::full) return module.conv(x, channels, centred(3, step));
    const Window spatial = centred({1, 3, 3}, {1, step, step});
    if (kind == VideoConv::spatial) return module.conv(x, channels, spatial);
    x = (module / 0).conv(x, middle, spatial);
    return (module / 3).conv(x, channels, centred({3, 1, 1}, {step, 1, 1}));
  };
  Features output = layer(block / "conv2.0", layer(block / "conv1.0", input, stride), 1);
  if (stride > 1) (block / "downsample.0").conv(input, channels, {.stride = video_stride(kind, stride)});
  return output;
}

}  // namespace

void video_resnet18(const Module& net, Features x, VideoConv first_stage, VideoConv later_stages) {
  if (first_stage == VideoConv::factorised) {
    x = (net / "stem.0").conv(x, 45, centred({1, 7, 7}, {1, 2, 2}));
    x = (net / "stem.3").conv(x, 64, centred({3, 1, 1}));
  } else {
    x = (net / "stem.0").conv(x, 64, centred({3, 7, 7}, {1, 2, 2}));
  }
  for (int stage = 0; stage < 4; ++stage) {
    const Module blocks = net / fmt::format("layer{}", stage + 1);
    const VideoConv kind = stage == 0 ? first_stage : later_stages;
    x = video_block(blocks / 0, x, kind, int64_t{64} << stage, stage == 0 ? 1 : 2);
    x = video_block(blocks / 1, x, kind, x.channels, 1);
  }
}

}  // namespace convrig::zoo
