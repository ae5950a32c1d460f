// Iandola et al., "SqueezeNet: AlexNet-level accuracy with 50x fewer parameters and <0.5MB model size" (2016).
#include "workloads/zoo/families.h"

namespace convrig::zoo {
namespace {

Features fire(const Module& module, Features x, int64_t squeezed) {
  x = (module / "squeeze").conv(x, squeezed);
  return concat(
      {(module / "expand1x1").conv(x, 4 * squeezed), (module / "expand3x3").conv(x, 4 * squeezed, centred(3))});
}

// A stage is a pool, then a fire module for each of its squeeze widths.
void squeezenet(const Module& net, Features x, const std::vector<std::vector<int64_t>>& stages) {
  int index = 2;
  for (const std::vector<int64_t>& stage : stages) {
    x = (net / "features" / index++).pool(x, {.size = 3, .stride = 2}, Rounding::up);
    for (const int64_t squeezed : stage) x = fire(net / "features" / index++, x, squeezed);
  }
  (net / "classifier.1").conv(x, 1000);
}

}  // namespace

void squeezenet1_0(const Module& net, Features x) {
  x = (net.biased() / "features.0").conv(x, 96, {.size = 7, .stride = 2});
  squeezenet(net.biased(), x, {{16, 16, 32}, {32, 48, 48, 64}, {64}});
}

void squeezenet1_1(const Module& net, Features x) {
  x = (net.biased() / "features.0").conv(x, 64, {.size = 3, .stride = 2});
  squeezenet(net.biased(), x, {{16, 16}, {32, 32}, {48, 48, 64, 64}});
}

}  // namespace convrig::zoo
