// Szegedy et al., "Rethinking the Inception Architecture for Computer Vision" (2015).
#include "workloads/zoo/families.h"

namespace convrig::zoo {
namespace {

struct Unit {
  int64_t channels;
  Window window{};
};

Window halving() { return {.size = 3, .stride = 2}; }
Window row(int64_t length) { return centred({1, length}); }
Window column(int64_t length) { return centred({length, 1}); }

Features unit(const Module& parent, std::string_view name, const Features& x, const Unit& layer) {
  return (parent / name / "conv").conv(x, layer.channels, layer.window);
}

// Units in a row, called NAME_1, NAME_2 and so on.
Features chain(const Module& block, std::string_view name, Features x, std::initializer_list<Unit> layers) {
  int index = 0;
  for (const Unit& layer : layers) x = unit(block, fmt::format("{}_{}", name, ++index), x, layer);
  return x;
}

// A 1x3 and a 3x1 unit on the same input.
Features side_by_side(const Module& block, const std::string& name, const Features& x) {
  return concat({unit(block, name + 'a', x, {384, row(3)}), unit(block, name + 'b', x, {384, column(3)})});
}

Features inception_a(const Module& block, const Features& x, int64_t pooled) {
  return concat({
      unit(block, "branch1x1", x, {64}),
      chain(block, "branch5x5", x, {{48}, {64, centred(5)}}),
      chain(block, "branch3x3dbl", x, {{64}, {96, centred(3)}, {96, centred(3)}}),
      unit(block, "branch_pool", x, {pooled}),
  });
}

Features inception_b(const Module& block, const Features& x) {
  return concat({
      unit(block, "branch3x3", x, {384, halving()}),
      chain(block, "branch3x3dbl", x, {{64}, {96, centred(3)}, {96, halving()}}),
      block.pool(x, halving()),
  });
}

Features inception_c(const Module& block, const Features& x, int64_t inner) {
  return concat({
      unit(block, "branch1x1", x, {192}),
      chain(block, "branch7x7", x, {{inner}, {inner, row(7)}, {192, column(7)}}),
      chain(block, "branch7x7dbl", x,
            {{inner}, {inner, column(7)}, {inner, row(7)}, {inner, column(7)}, {192, row(7)}}),
      unit(block, "branch_pool", x, {192}),
  });
}

Features inception_d(const Module& block, const Features& x) {
  return concat({
      chain(block, "branch3x3", x, {{192}, {320, halving()}}),
      chain(block, "branch7x7x3", x, {{192}, {192, row(7)}, {192, column(7)}, {192, halving()}}),
      block.pool(x, halving()),
  });
}

Features inception_e(const Module& block, const Features& x) {
  return concat({
      unit(block, "branch1x1", x, {320}),
      side_by_side(block, "branch3x3_2", chain(block, "branch3x3", x, {{384}})),
      side_by_side(block, "branch3x3dbl_3", chain(block, "branch3x3dbl", x, {{448}, {384, centred(3)}})),
      unit(block, "branch_pool", x, {192}),
  });
}

}  // namespace

void inception_v3(const Module& net, Features x) {
  x = unit(net, "Conv2d_1a_3x3", x, {32, halving()});
  x = unit(net, "Conv2d_2a_3x3", x, {32, {.size = 3}});
  x = unit(net, "Conv2d_2b_3x3", x, {64, centred(3)});
  x = (net / "maxpool1").pool(x, halving());
  x = unit(net, "Conv2d_3b_1x1", x, {80});
  x = unit(net, "Conv2d_4a_3x3", x, {192, {.size = 3}});
  x = (net / "maxpool2").pool(x, halving());
  x = inception_a(net / "Mixed_5b", x, 32);
  x = inception_a(net / "Mixed_5c", x, 64);
  x = inception_a(net / "Mixed_5d", x, 64);
  x = inception_b(net / "Mixed_6a", x);
  x = inception_c(net / "Mixed_6b", x, 128);
  x = inception_c(net / "Mixed_6c", x, 160);
  x = inception_c(net / "Mixed_6d", x, 160);
  x = inception_c(net / "Mixed_6e", x, 192);
  x = inception_d(net / "Mixed_7a", x);
  x = inception_e(net / "Mixed_7b", x);
  inception_e(net / "Mixed_7c", x);
}

}  // namespace convrig::zoo
