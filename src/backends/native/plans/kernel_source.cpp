#include "backends/native/plans/kernel_source.h"

#include <algorithm>
#include <map>

#include "backends/native/plans/templates.h"
#include "backends/support.h"

namespace convrig::native {
namespace {

void visit_designs(const Layer& layer, const Visit& visit) {
  bool any = false;
  const Visit if_it_fits = [&](const Design& design) {
    if (design.work.resident(kMostSharedBytes) == 0) return;
    any = true;
    visit(design);
  };
  if (layer.family == Family::depthwise) depthwise_designs(layer, if_it_fits);
  // The tensor cores take the depthwise layers that registers cannot hold, as merged groups.
  if (any || layer.element_bytes() != 2) return;
  (layer.direction == CONVRIG_BWD_WEIGHT ? matrix_weight_designs : matrix_data_designs)(layer, if_it_fits);
}

std::string kernel_name(const Layer& layer, const Choices& choices) {
  std::string name = std::string(name_of(layer.family)) + "_";
  for (const auto& [letter, value] : choices) {
    if (letter != '\0' && value != 1) name += letter + std::to_string(value);
  }
  return name;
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

Program program_of(const Layer& layer, const Design& design) {
  const Work& work = design.work;
  Constants constants(layer);
  constants.numbers({{"kThreads", work.threads}, {"kBlocksPerSm", work.resident(kMostSharedBytes)}});
  Program program{.name = kernel_name(layer, design.choices),
                  .parts = design.define(constants),
                  .convolve = {work.blocks, work.threads, work.shared_bytes}};
  program.parts.insert(program.parts.begin(), templates::kElements);
  if (layer.direction == CONVRIG_BWD_WEIGHT) {
    constexpr int kSumThreads = 256;
    const int quads = work.partial_sums / 4;
    const int per_block = quads_per_block(quads, work.splits, kSumThreads);
    constants.open("Sum", "A split's partial sums, in fours, and the kernel that adds up the splits.")
        .numbers({{"kQuads", quads}, {"kQuadsPerBlock", per_block}, {"kThreads", kSumThreads}})
        .close()
        .numbers({{"kSplits", work.splits}});
    if (work.splits > 1) {
      program.parts.push_back(templates::kSplitSum);
      program.sum = {divide_up(quads, per_block), kSumThreads, kSumThreads * 16};
      program.workspace = sizeof(float) * static_cast<size_t>(work.splits) * static_cast<size_t>(work.partial_sums);
    }
  }
  program.constants = constants.text();
  return program;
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

}  // namespace

std::vector<Program> programs_for(const Layer& layer, const Gpu& gpu, size_t count) {
  std::vector<Ranked> ranked;
  int ordinal = 0;
  visit_designs(layer, [&](const Design& design) {
    if (design.work.resident(gpu.shared_bytes) > 0)
      ranked.push_back({estimated_cycles(design.work, gpu), ordinal, design.choices});
    ++ordinal;
  });
  if (ranked.empty()) {
    throw backends::Failure(CONVRIG_UNSUPPORTED,
                            "its filter, stride or dilation is too large for a native kernel's tiles");
  }
  std::map<int, size_t> places;
  while (places.size() < count && !ranked.empty()) {
    const auto best = std::min_element(ranked.begin(), ranked.end(),
                                       [](const Ranked& a, const Ranked& b) { return a.cycles < b.cycles; });
    const Ranked chosen = *best;
    std::erase_if(ranked, [&](const Ranked& other) { return other.choices == chosen.choices; });
    places.emplace(chosen.ordinal, places.size());
    for (Ranked& other : ranked) other.cycles *= handicap(other.choices, chosen.choices);
  }
  std::vector<Program> programs(places.size());
  ordinal = 0;
  visit_designs(layer, [&](const Design& design) {
    if (const auto place = places.find(ordinal++); place != places.end())
      programs[place->second] = program_of(layer, design);
  });
  return programs;
}

std::optional<Program> program_named(const Layer& layer, std::string_view name) {
  std::optional<Program> found;
  visit_designs(layer, [&](const Design& design) {
    if (!found && kernel_name(layer, design.choices) == name) found = program_of(layer, design);
  });
  return found;
}

std::string source_of(const Program& program, std::string_view primitives) {
  std::string source = program.constants + "\n" + std::string(primitives);
  for (const std::string_view part : program.parts) source.append("\n").append(part);
  return source;
}

}  // namespace convrig::native
