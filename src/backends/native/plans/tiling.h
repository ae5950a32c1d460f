#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "backends/native/plans/constants.h"

namespace convrig::native {

/// What a kernel asks of the GPU, roughly. Counts are for one block, and instructions are a warp's.
struct Work {
  int blocks = 1, threads = 32, registers = 32, shared_bytes = 0;
  double instructions = 0;
  double wavefronts = 0;   ///< Cycles of the pipe that shared memory and the L1 cache share.
  double multiplies = 0;   ///< On the tensor cores, of 16 x 8 x 16.
  double bytes = 0;        ///< To and from the L2 cache.
  double lines = 0;        ///< Requests for those bytes, of up to 128 each.
  double round_trips = 1;  ///< Waits for global memory, one after the other, that the block itself does not hide.
  double code = 0;         ///< Instructions in the kernel's text.
  int splits = 1;          ///< How many blocks add to each weight; a second kernel sums them.
  int partial_sums = 0;    ///< Of one split.

  /// How many blocks' registers and threads fit one multiprocessor, beside `shared_per_sm` bytes.
  int resident(int shared_per_sm) const;
};

/// One choice in a tiling. Together they are a kernel's name.
struct Choice {
  char letter = '\0';
  int value = 0;

  bool operator==(const Choice&) const = default;
};
using Choices = std::array<Choice, 12>;

struct Launch {
  int blocks = 0, threads = 0, shared_bytes = 0;
};

/// A kernel's text, and how to launch it: convolve(first input, second input, result). If `sum` has blocks, the result
/// is the workspace instead, and add_partial_sums(workspace, result) follows.
struct Program {
  std::string name;
  std::string constants;
  std::vector<std::string_view> parts;  ///< What follows the constants and the primitives.
  Launch convolve, sum;
  size_t workspace = 0;
};

/// One tiling of one template. It lives only as long as the visit.
struct Design {
  Choices choices;
  Work work;
  /// Adds the template's constants, and returns its parts.
  std::function<std::vector<std::string_view>(Constants&)> define;
};
using Visit = std::function<void(const Design&)>;

/// Each visits every tiling of its template that fits some GPU, always in the same order.
void depthwise_designs(const Layer& layer, const Visit& visit);
void matrix_data_designs(const Layer& layer, const Visit& visit);
void matrix_weight_designs(const Layer& layer, const Visit& visit);

/// The most that a block or a multiprocessor has on any GPU so far.
inline constexpr int kMostSharedBytes = 227 << 10;

/// How many of `items` each of a kernel's blocks might take, when `others` blocks share each item: the least that fill
/// a large GPU once, twice and so on.
std::vector<int> shares_of(int items, int others);

/// The largest power of two, up to `most`, that divides all the sizes.
int vector_for(int most, std::initializer_list<int> sizes);

}  // namespace convrig::native
