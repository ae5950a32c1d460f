// Simonyan and Zisserman, "Very Deep Convolutional Networks for Large-Scale Image Recognition" (2014).
#include "workloads/zoo/families.h"

namespace convrig::zoo {

void vgg(const Module& net, Features x, const std::array<int, 5>& depths, bool batch_norm) {
  constexpr int64_t kChannels[] = {64, 128, 256, 512, 512};
  const Module features = net.biased() / "features";
  int index = 0;
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    for (int layer = 0; layer < depths[stage]; ++layer) {
      x = (features / index).conv(x, kChannels[stage], centred(3));
      index += batch_norm ? 3 : 2;  // The normalisation and the activation are numbered too.
    }
    x = (features / index++).pool(x, {.size = 2, .stride = 2});
  }
}

}  // namespace convrig::zoo
