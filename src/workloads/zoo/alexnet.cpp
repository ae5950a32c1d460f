// Krizhevsky, "One weird trick for parallelizing convolutional neural networks" (2014): the single-column AlexNet.
#include "workloads/zoo/families.h"

namespace convrig::zoo {

void alexnet(const Module& net, Features x) {
  const Module features = net.biased() / "features";
  const Window overlapping{.size = 3, .stride = 2};
  x = (features / 0).conv(x, 64, {.size = 11, .stride = 4, .pad = 2});
  x = (features / 2).pool(x, overlapping);
  x = (features / 3).conv(x, 192, centred(5));
  x = (features / 5).pool(x, overlapping);
  x = (features / 6).conv(x, 384, centred(3));
  x = (features / 8).conv(x, 256, centred(3));
  x = (features / 10).conv(x, 256, centred(3));
  (features / 12).pool(x, overlapping);
}

}  // namespace convrig::zoo
