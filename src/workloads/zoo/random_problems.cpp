#include "workloads/zoo/random_problems.h"

#include <algorithm>
#include <random>
#include <unordered_set>

namespace convrig::zoo {
namespace {

// Enough for several tiles and threads, and still milliseconds on one core.
constexpr double kMostRandomFlops = 1e8;
constexpr int64_t kMostRandomElements = 1'000'000;

// The standard fixes this engine's output but not its distributions', so those are not used.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
  }
  bool one_in(int64_t times) { return between(1, times) == 1; }
  /// A value that is listed twice is twice as likely.
  template <typename T>
  T among(std::initializer_list<T> values) {
    return std::data(values)[between(0, std::ssize(values) - 1)];
  }
  /// A multiple of a tile's width, or one that just misses it, which is where tails are mishandled.
  int64_t near_tile(int64_t most_tiles) {
    const int64_t width = among({4, 8, 8, 16, 16, 32, 64});
    const int64_t tiles = between(1, most_tiles);
    return width * tiles + among({-1, 0, 0, 0, 1});
  }

 private:
  std::mt19937_64 engine_;
};

int64_t random_channels(Dice& dice) { return dice.one_in(3) ? dice.between(1, 13) : dice.near_tile(3); }

void roll_channels(Dice& dice, Problem& problem) {
  if (dice.one_in(6)) {  // Depthwise, sometimes with a channel multiplier.
    problem.c = problem.groups = std::max<int64_t>(2, random_channels(dice));
    problem.k = problem.c * dice.among({1, 1, 1, 2, 3});
    return;
  }
  if (dice.one_in(4)) problem.groups = dice.among({2, 2, 3, 4, 5, 8, 32});
  problem.c = problem.groups * random_channels(dice);
  problem.k = problem.groups * random_channels(dice);
}

Axis random_axis(Dice& dice, const Problem& problem, bool pointwise, bool asymmetric) {
  Axis axis;
  axis.filter = pointwise ? 1 : dice.among({1, 2, 3, 3, 3, 3, 3, 4, 5, 5, 7, 11});
  axis.stride = dice.among({1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 5});
  if (axis.filter > 1) axis.dilation = dice.among({1, 1, 1, 1, 1, 1, 2, 2, 3, 6});
  // The last choice pads so far that some outputs see no input at all.
  const auto random_pad = [&] {
    const int64_t same = (axis.span() - 1) / 2;
    return dice.one_in(12) ? axis.span() + dice.between(0, 2)
                           : dice.among<int64_t>({0, 0, same, same, same, axis.span() - 1, dice.between(0, same)});
  };
  axis.pad_begin = random_pad();
  axis.pad_end = asymmetric ? random_pad() : axis.pad_begin;
  if (problem.transposed) axis.output_pad = dice.between(0, axis.stride - 1);

  const int64_t least = std::max<int64_t>(1, axis.span() - axis.pad_begin - axis.pad_end);
  if (dice.one_in(5)) {
    axis.input = least + dice.between(0, 2);
  } else {
    axis.input = dice.one_in(3) ? dice.near_tile(problem.rank() == 1 ? 8 : 1) : dice.between(1, 30);
  }
  return axis;
}

Problem random_problem(Dice& dice) {
  Problem problem;
  problem.dir = dice.among({Direction::fwd, Direction::bwd_data, Direction::bwd_weight});
  problem.dtype = dice.among({Dtype::f32, Dtype::f32, Dtype::f32, Dtype::bf16, Dtype::bf16, Dtype::f16, Dtype::tf32});
  if (problem.dir == Direction::fwd && dice.one_in(6)) problem.dtype = Dtype::i8;
  const auto random_layout = [&] { return dice.among({Layout::nchw, Layout::nhwc}); };
  problem.set_layouts(random_layout());
  if (dice.one_in(8)) {
    problem.filter_layout = random_layout();
    problem.out_layout = random_layout();
  }
  problem.transposed = problem.dtype != Dtype::i8 && dice.one_in(8);
  problem.n = dice.among({1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 17, 32, 33});
  roll_channels(dice, problem);

  problem.axes.resize(dice.among<size_t>({1, 2, 2, 2, 2, 3}));
  const bool pointwise = dice.one_in(7);
  const bool asymmetric = dice.one_in(5);
  for (Axis& axis : problem.axes) axis = random_axis(dice, problem, pointwise, asymmetric);
  // The most specialised kernels take only square filters, strides and pads.
  if (dice.one_in(2)) {
    for (Axis& axis : problem.axes) {
      const int64_t input = axis.input;
      axis = problem.axes.front();
      axis.input = input;
    }
  }
  return problem;
}

bool is_valid_and_small(const Problem& problem) {
  try {
    validate(problem);
  } catch (const Refusal&) {
    return false;
  }
  return flops(problem) <= kMostRandomFlops &&
         problem.input_elements() + problem.filter_elements() + problem.output_elements() <= kMostRandomElements;
}

Epilogue random_epilogue(Dice& dice) {
  using enum Activation;
  Epilogue epilogue{dice.among({true, true, true, false}), dice.among({true, false, false}),
                    dice.among({none, relu, relu6, leaky_relu, silu, gelu, hardswish})};
  if (epilogue.activation == leaky_relu) epilogue.slope = dice.among({0.01, 0.1, 0.2, 1.5});
  if (epilogue.empty()) epilogue.bias = true;
  return epilogue;
}

}  // namespace

Workload random_problems(int64_t count, uint64_t seed, bool fused) {
  if (count > kMostRandomProblems) {
    throw Error("--random is {}; at most {} are made at once, so go on with another --seed", count,
                kMostRandomProblems);
  }
  Dice dice(seed);
  Dice epilogue_dice(~seed);
  Workload workload;
  std::unordered_set<Problem, ProblemHash> seen;
  while (std::ssize(seen) < count) {
    Problem problem = random_problem(dice);
    if (!is_valid_and_small(problem) || !seen.insert(problem).second) continue;
    if (fused && problem.dtype != Dtype::i8) problem.epilogue = random_epilogue(epilogue_dice).in(problem.dir);
    workload.add({.problem = problem, .origin = fmt::format("seed {}:{}", seed, seen.size())});
  }
  return workload;
}

}  // namespace convrig::zoo
