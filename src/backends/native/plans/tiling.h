#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/native/plans/constants.h"

namespace convrig::native {

/// What a kernel asks of the GPU, roughly. Counts are for one block, and instructions are a warp's.
struct ResourceUse {
  int blocks = 1, threads = 32, registers = 32, shared_bytes = 0;
  double instructions = 0;
  double wavefronts = 0;    ///< Cycles of the pipe that shared memory and the L1 cache share.
  double multiplies = 0;    ///< On the tensor cores, of 16 x 8 x 16.
  double bytes = 0;         ///< To and from the L2 cache.
  double lines = 0;         ///< Requests for those bytes, of up to 128 each.
  double cached_lines = 0;  ///< Those requests that hold a line of the L1 cache while they are under way.
  double round_trips = 1;   ///< Waits for global memory, one after the other, that the block itself does not hide.
  double code = 0;          ///< Instructions in the kernel's text.
  int splits = 1;           ///< How many blocks add to each weight; a second kernel sums them.
  int partial_sums = 0;     ///< Of one split.
  int summed_channels = 0;  ///< The room under each tap among those; 0 if they are in the filter's own order.
  int producers = 0;        ///< Warpgroups that only fill a pipeline.
  double device_bytes = 0;  ///< To and from the GPU's memory, by all blocks.
  double copies = 0;        ///< The producers' asynchronous copies.
  double gather_batches = 0, gather_loads = 0, gathered_bytes = 0;  ///< Their loads through registers.
  int packing_blocks = 0;    ///< Of a kernel that first packs the inputs into the workspace.
  int unpacking_blocks = 0;  ///< Of a kernel that then takes the result from the workspace.
  size_t packed_bytes = 0;
  bool wgmma = false;  ///< Needs sm_90a.

  /// How many blocks' registers and threads fit one multiprocessor, beside `shared_per_sm` bytes.
  int resident(int shared_per_sm) const;
};

/// One choice in a tiling. Together they are a kernel's name.
struct Choice {
  char letter = '\0';
  int value = 0;

  bool operator==(const Choice&) const = default;
};
using Choices = std::array<Choice, 14>;

/// One tiling of one template. It lives only as long as the visit.
struct Tiling {
  Choices choices;
  ResourceUse use;
  /// Adds the template's constants, and returns the names of its parts.
  std::function<std::vector<std::string_view>(Constants&)> define;
};
using Visit = std::function<void(const Tiling&)>;

/// The most that a block or a multiprocessor has on any GPU so far.
inline constexpr int kMostSharedBytes = 227 << 10;

inline constexpr int kPackingThreads = 256;

/// Of all splits together.
inline constexpr int64_t kMostPartialSums = int64_t{1} << 28;

/// How many partial sums come before those of the bias, and how many there are in all.
int summed_weights_of(const Layer& layer, int summed_channels);
int partial_sums_of(const Layer& layer, int summed_channels = 0);

/// How many of `items` each of a kernel's blocks might take, when `others` blocks share each item: the least that fill
/// a large GPU once, twice and so on.
std::vector<int> shares_of(int items, int others);

/// The largest power of two, up to `most`, that divides all the sizes.
int vector_for(int most, std::initializer_list<int> sizes);

}  // namespace convrig::native
