// Huang et al., "Densely Connected Convolutional Networks" (2016): DenseNet-BC.
#include "workloads/zoo/families.h"

namespace convrig::zoo {

void densenet(const Module& net, Features x, int64_t growth, const Stages& depths) {
  const Module features = net / "features";
  x = (features / "conv0").conv(x, 2 * growth, centred(7, 2));
  x = (features / "pool0").pool(x, centred(3, 2));
  for (int block = 1; block <= 4; ++block) {
    for (int index = 1; index <= depths[block - 1]; ++index) {
      const Module layer = features / fmt::format("denseblock{}.denselayer{}", block, index);
      const Features narrowed = (layer / "conv1").conv(x, 4 * growth);
      x = concat({x, (layer / "conv2").conv(narrowed, growth, centred(3))});
    }
    if (block == 4) break;
    const Module transition = features / fmt::format("transition{}", block);
    x = (transition / "conv").conv(x, x.channels / 2);
    x = (transition / "pool").pool(x, {.size = 2, .stride = 2});
  }
}

}  // namespace convrig::zoo
