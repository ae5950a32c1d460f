// Szegedy et al., "Going Deeper with Convolutions" (2014), table 1.
#include "workloads/zoo/families.h"

namespace convrig::zoo {
namespace {

struct InceptionWidths {
  int64_t one, three_reduce, three, five_reduce, five, pool_projection;
};

Features inception(const Module& module, const Features& x, const InceptionWidths& widths) {
  const auto reduced_3x3 = [&](const Module& branch, int64_t reduced, int64_t channels) {
    return (branch / "1.conv").conv((branch / "0.conv").conv(x, reduced), channels, centred(3));
  };
  return concat({
      (module / "branch1.conv").conv(x, widths.one),
      reduced_3x3(module / "branch2", widths.three_reduce, widths.three),
      reduced_3x3(module / "branch3", widths.five_reduce, widths.five),  // 5x5 in the paper, 3x3 in torchvision.
      (module / "branch4.1.conv").conv(x, widths.pool_projection),
  });
}

}  // namespace

void googlenet(const Module& net, Features x) {
  const Window overlapping{.size = 3, .stride = 2};
  x = (net / "conv1.conv").conv(x, 64, centred(7, 2));
  x = (net / "maxpool1").pool(x, overlapping, Rounding::up);
  x = (net / "conv2.conv").conv(x, 64);
  x = (net / "conv3.conv").conv(x, 192, centred(3));
  x = (net / "maxpool2").pool(x, overlapping, Rounding::up);
  x = inception(net / "inception3a", x, {64, 96, 128, 16, 32, 32});
  x = inception(net / "inception3b", x, {128, 128, 192, 32, 96, 64});
  x = (net / "maxpool3").pool(x, overlapping, Rounding::up);
  x = inception(net / "inception4a", x, {192, 96, 208, 16, 48, 64});
  x = inception(net / "inception4b", x, {160, 112, 224, 24, 64, 64});
  x = inception(net / "inception4c", x, {128, 128, 256, 24, 64, 64});
  x = inception(net / "inception4d", x, {112, 144, 288, 32, 64, 64});
  x = inception(net / "inception4e", x, {256, 160, 320, 32, 128, 128});
  x = (net / "maxpool4").pool(x, {.size = 2, .stride = 2}, Rounding::up);
  x = inception(net / "inception5a", x, {256, 160, 320, 32, 128, 128});
  inception(net / "inception5b", x, {384, 192, 384, 48, 128, 128});
}

}  // namespace convrig::zoo
