// Ma et al., "ShuffleNet V2: Practical Guidelines for Efficient CNN Architecture Design" (2018).
#include "workloads/zoo/families.h"

namespace convrig::zoo {
namespace {

Features shuffle_branch(const Module& branch, Features x, int64_t channels, int64_t stride) {
  x = (branch / 0).conv(x, channels);
  x = (branch / 3).depthwise(x, centred(3, stride));
  return (branch / 5).conv(x, channels);
}

Features downsampling_unit(const Module& module, const Features& x, int64_t channels) {
  const Features shortcut = (module / "branch1.0").depthwise(x, centred(3, 2));
  return concat(
      {(module / "branch1.2").conv(shortcut, channels / 2), shuffle_branch(module / "branch2", x, channels / 2, 2)});
}

Features splitting_unit(const Module& module, const Features& x) {
  const Features half{x.channels / 2, x.sizes};
  return concat({half, shuffle_branch(module / "branch2", half, half.channels, 1)});
}

}  // namespace

void shufflenet_v2(const Module& net, Features x, const Stages& channels) {
  constexpr int kUnits[] = {4, 8, 4};
  x = (net / "conv1.0").conv(x, 24, centred(3, 2));
  x = (net / "maxpool").pool(x, centred(3, 2));
  for (int stage = 0; stage < 3; ++stage) {
    const Module units = net / fmt::format("stage{}", stage + 2);
    x = downsampling_unit(units / 0, x, channels[stage]);
    for (int index = 1; index < kUnits[stage]; ++index) x = splitting_unit(units / index, x);
  }
  (net / "conv5.0").conv(x, channels.back());
}

}  // namespace convrig::zoo
