// He et al., "Deep Residual Learning for Image Recognition" (2015), with the stride in a bottleneck's 3x3 layer.
// ResNeXt (Xie et al., 2016) groups that layer, and Wide ResNet (Zagoruyko and Komodakis, 2016) widens it.
#include "workloads/zoo/families.h"

namespace convrig::zoo {
namespace {

Features basic_block(const Module& block, Features x, int64_t width, int64_t stride) {
  x = (block / "conv1").conv(x, width, centred(3, stride));
  return (block / "conv2").conv(x, width, centred(3));
}

Features bottleneck_block(const Module& block, Features x, int64_t width, int64_t stride, const Bottleneck& shape) {
  const int64_t inner = shape.groups * shape.group_width * width / 64;
  x = (block / "conv1").conv(x, inner);
  x = (block / "conv2").conv(x, inner, centred(3, stride), shape.groups);
  return (block / "conv3").conv(x, 4 * width);
}

}  // namespace

void resnet(const Module& net, Features x, const Stages& depths, const Bottleneck& bottleneck) {
  x = (net / "conv1").conv(x, 64, centred(7, 2));
  x = (net / "maxpool").pool(x, centred(3, 2));
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t width = int64_t{64} << stage;
    for (int index = 0; index < depths[stage]; ++index) {
      const Module block = net / fmt::format("layer{}", stage + 1) / index;
      const int64_t stride = stage > 0 && index == 0 ? 2 : 1;
      const Features y = bottleneck.groups > 0 ? bottleneck_block(block, x, width, stride, bottleneck)
                                               : basic_block(block, x, width, stride);
      if (y.channels != x.channels) (block / "downsample.0").conv(x, y.channels, {.stride = stride});
      x = y;
    }
  }
}

}  // namespace convrig::zoo
