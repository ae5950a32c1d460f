#include "backends/native/plans/kernel_source.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>

#include "backends/native/plans/templates.h"
#include "backends/support.h"

namespace convrig::native {
namespace {

// Visits the tilings that fit some GPU, of each family that has a part in the layer's race.
void visit_tilings(const Layer& layer, const std::function<void(const Family&, const Tiling&)>& visit) {
  bool any = false;
  for (const Family& family : families()) {
    const Fit fit = family.fit(layer);
    if (fit == Fit::none || (fit == Fit::last_resort && any)) continue;
    family.tilings(layer, [&](const Tiling& tiling) {
      if (tiling.use.resident(kMostSharedBytes) == 0) return;
      any = true;
      visit(family, tiling);
    });
  }
}

bool has_tilings(const Layer& layer) {
  bool any = false;
  visit_tilings(layer, [&](const Family&, const Tiling&) { any = true; });
  return any;
}

// The same filter on one small image.
Layer with_few_pixels(Layer layer) {
  constexpr int kFewOutputs = 16;
  layer.n = 1;
  for (Extent* axis : {&layer.depth, &layer.rows, &layer.cols}) {
    const int fewer = std::max(std::min(axis->output - kFewOutputs, (axis->input - 1) / axis->stride), 0);
    axis->output -= fewer;
    axis->input -= fewer * axis->stride;
  }
  return layer;
}

// A family's limits on its grid and its partial sums show only in that it has no tilings.
const char* why_declined(const Layer& layer) {
  if (!has_tilings(layer) && has_tilings(with_few_pixels(layer)))
    return "its batch has too many pixels for a native kernel with this filter";
  return why_no_kernel(layer);
}

std::string prefix_of(const Layer& layer, const Family& family) {
  return std::string(family.label != nullptr ? family.label(layer) : family.name) + "_";
}

std::string kernel_name(const Layer& layer, const Family& family, const Choices& choices) {
  std::string name = prefix_of(layer, family);
  for (const auto& [letter, value] : choices) {
    if (letter != '\0' && value != 1) name += letter + std::to_string(value);
  }
  return name;
}

// As kernel_name spells them, but without making a string for each of many thousand tilings.
bool spells(std::string_view text, const Choices& choices) {
  for (const auto& [letter, value] : choices) {
    if (letter == '\0' || value == 1) continue;
    if (!text.starts_with(letter)) return false;
    int spelt = 0;
    const char* const end = std::from_chars(text.data() + 1, text.data() + text.size(), spelt).ptr;
    if (spelt != value) return false;
    text.remove_prefix(static_cast<size_t>(end - text.data()));
  }
  return text.empty();
}

// Few quads a block where there are few in all, so that the splits of each are read side by side.
int quads_per_block(int quads, int splits, int threads) {
  constexpr int kEnoughBlocks = 128;
  int per_block = threads;
  while (per_block > 4 && threads / per_block < splits &&
         (quads < kEnoughBlocks * per_block || splits > 8 * threads / per_block)) {
    per_block /= 2;
  }
  return per_block;
}

void add_epilogue(KernelSource& kernel, Constants& constants, const Layer& layer) {
  constants.open("Epilogue", "What follows the convolution. Activations have the numbers of convrig/plugin.h.")
      .flags({{"kBias", layer.bias}, {"kResidual", layer.residual}})
      .numbers({{"kActivation", layer.activation}, {"kSlopeBits", std::bit_cast<int32_t>(layer.slope)}})
      .close();
  kernel.parts.insert(kernel.parts.begin(), "epilogue");
}

void add_sum_of_splits(KernelSource& kernel, Constants& constants, const Layer& layer, const ResourceUse& use) {
  constexpr int kSumThreads = 256;
  const int quads = use.partial_sums / 4;
  const int per_block = quads_per_block(quads, use.splits, kSumThreads);
  // With one split there are no partial sums, and so no gaps among them.
  const int room = use.splits > 1 ? use.summed_channels : 0;
  constants.open("Sum", "A split's partial sums, in fours, and the kernel that adds up the splits.")
      .numbers({{"kQuads", quads}, {"kQuadsPerBlock", per_block}, {"kThreads", kSumThreads}})
      .numbers({{"kFirstBias", summed_weights_of(layer, room)}, {"kBiases", layer.bias ? layer.k : 0}})
      .numbers({{"kRoom", room}, {"kTaps", layer.taps()}, {"kInputs", layer.c / layer.groups}})
      .flags({{"kPlanar", layer.w_planar}})
      .close()
      .numbers({{"kSplits", use.splits}});
  kernel.parts.insert(kernel.parts.begin(), "gradients");
  if (use.splits == 1) return;
  kernel.parts.emplace_back("split_sum");
  kernel.launches.push_back({"add_partial_sums", divide_up(quads, per_block), kSumThreads, kSumThreads * 16});
  kernel.workspace += sizeof(float) * static_cast<size_t>(use.splits) * static_cast<size_t>(use.partial_sums);
}

KernelSource source_of(const Layer& layer, const Family& family, const Tiling& tiling) {
  const ResourceUse& use = tiling.use;
  Constants constants(layer);
  constants.numbers({{"kThreads", use.threads}, {"kBlocksPerSm", use.resident(kMostSharedBytes)}});
  KernelSource kernel{.name = kernel_name(layer, family, tiling.choices),
                      .parts = tiling.define(constants),
                      .workspace = use.packed_bytes,
                      .wgmma = use.wgmma};
  if (use.producers > 0) kernel.primitives.emplace_back("async_primitives");
  if (use.packing_blocks > 0) kernel.launches.push_back({"pack", use.packing_blocks, kPackingThreads});
  kernel.launches.push_back({"convolve", use.blocks, use.threads, use.shared_bytes});
  if (use.unpacking_blocks > 0) kernel.launches.push_back({"unpack", use.unpacking_blocks, kPackingThreads});
  if (layer.direction == CONVRIG_BWD_WEIGHT) {
    add_sum_of_splits(kernel, constants, layer, use);
  } else {
    add_epilogue(kernel, constants, layer);
  }
  kernel.parts.insert(kernel.parts.begin(), "elements");
  kernel.constants = constants.text();
  return kernel;
}

struct Ranked {
  double cycles;
  int ordinal;
  Choices choices;
};

// The estimate errs alike on tilings that are alike, so those that resemble a chosen one move back.
double handicap(const Choices& one, const Choices& chosen) {
  int differences = 0;
  for (size_t i = 0; i < one.size(); ++i) {
    const auto [less, more] = std::minmax(one[i].value, chosen[i].value);
    differences += more > less && 2 * more >= 3 * less ? 1 : 0;
  }
  constexpr double kByDifferences[] = {1.3, 1.1, 1.04, 1.015, 1};
  return kByDifferences[std::min(differences, 4)];
}

// The ordinals of the `count` most promising tilings, the likeliest first.
std::vector<int> most_promising(std::vector<Ranked> ranked, size_t count) {
  std::vector<int> ordinals;
  while (ordinals.size() < count && !ranked.empty()) {
    const Ranked chosen = *std::min_element(ranked.begin(), ranked.end(),
                                            [](const Ranked& a, const Ranked& b) { return a.cycles < b.cycles; });
    std::erase_if(ranked, [&](const Ranked& other) { return other.choices == chosen.choices; });
    ordinals.push_back(chosen.ordinal);
    for (Ranked& other : ranked) other.cycles *= handicap(other.choices, chosen.choices);
  }
  return ordinals;
}

}  // namespace

std::vector<KernelSource> kernels_for(const Layer& layer, const Gpu& gpu, size_t count) {
  // The families' estimates are not on one scale, so each sends its own best to the race.
  std::map<const Family*, std::vector<Ranked>> ranked;
  int ordinal = 0;
  visit_tilings(layer, [&](const Family& family, const Tiling& tiling) {
    if (tiling.use.resident(gpu.shared_bytes) > 0 && (gpu.has_wgmma || !tiling.use.wgmma))
      ranked[&family].push_back({estimated_cycles(tiling.use, gpu, family.costs_for(layer)), ordinal, tiling.choices});
    ++ordinal;
  });
  if (ranked.empty()) throw backends::Failure(CONVRIG_UNSUPPORTED, why_declined(layer));
  std::map<int, size_t> places;
  for (auto& [family, tilings] : ranked) {
    for (const int chosen : most_promising(std::move(tilings), count * family->share_of_race))
      places.emplace(chosen, places.size());
  }
  std::vector<KernelSource> kernels(places.size());
  ordinal = 0;
  visit_tilings(layer, [&](const Family& family, const Tiling& tiling) {
    if (const auto place = places.find(ordinal++); place != places.end())
      kernels[place->second] = source_of(layer, family, tiling);
  });
  return kernels;
}

std::optional<KernelSource> kernel_named(const Layer& layer, std::string_view name) {
  std::optional<KernelSource> found;
  for (const Family& family : families()) {
    const std::string prefix = prefix_of(layer, family);
    if (found || !name.starts_with(prefix) || family.fit(layer) == Fit::none) continue;
    family.tilings(layer, [&](const Tiling& tiling) {
      if (!found && spells(name.substr(prefix.size()), tiling.choices) && tiling.use.resident(kMostSharedBytes) > 0)
        found = source_of(layer, family, tiling);
    });
  }
  return found;
}

std::map<std::string, FamilyUse> resource_uses(const Layer& layer) {
  std::map<std::string, FamilyUse> uses;
  visit_tilings(layer, [&](const Family& family, const Tiling& tiling) {
    uses.emplace(kernel_name(layer, family, tiling.choices), FamilyUse{&family, tiling.use});
  });
  return uses;
}

std::string text_of(const KernelSource& kernel, std::string_view other_primitives) {
  std::string text = kernel.constants + std::string(other_primitives);
  if (other_primitives.empty()) {
    for (const std::string_view part : kernel.primitives) text.append("\n").append(template_text(part));
  }
  for (const std::string_view part : kernel.parts) text.append("\n").append(template_text(part));
  return text;
}

}  // namespace convrig::native
