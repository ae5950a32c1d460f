#include "backends/native/plans/tiling.h"

#include <algorithm>

namespace convrig::native {

int ResourceUse::resident(int shared_per_sm) const {
  constexpr int kRegistersPerSm = 65536;
  constexpr int kThreadsPerSm = 1536;  // The least of any GPU from sm_80 on, as are the 16 blocks.
  constexpr int kSharedKeptPerBlock = 1024;
  // Registers are dealt out to each of the four schedulers' warps, in eights.
  const int warps = kRegistersPerSm / 4 / (32 * round_up(registers, 8)) * 4;
  return std::min({warps * 32 / threads, kThreadsPerSm / threads, 16,
                   (shared_per_sm + kSharedKeptPerBlock) / (shared_bytes + kSharedKeptPerBlock)});
}

int summed_weights_of(const Layer& layer, int summed_channels) {
  return layer.k * layer.taps() * (summed_channels > 0 ? summed_channels : layer.c / layer.groups);
}

int partial_sums_of(const Layer& layer, int summed_channels) {
  return round_up(summed_weights_of(layer, summed_channels) + (layer.bias ? layer.k : 0), 4);
}

std::vector<int> shares_of(int items, int others) {
  std::vector<int> shares{1};
  for (const int blocks : {1056, 792, 528, 396, 264, 216, 132, 108, 66, 1}) {
    const int share = divide_up(items, std::max(blocks / others, 1));
    if (share != shares.back()) shares.push_back(share);
  }
  return shares;
}

int vector_for(int most, std::initializer_list<int> sizes) {
  while (std::any_of(sizes.begin(), sizes.end(), [&](int size) { return size % most != 0; })) most /= 2;
  return most;
}

}  // namespace convrig::native
