// Fits PipelineCosts, which ranks the packed family's tilings, to measured times, and prints the constants.
//
//   convrig run LAYERS --backend native --exhaustive --no-verification --format jsonl > rows.jsonl
//   cmake --build build --target native_costs && build/bin/native_costs rows.jsonl
//
// A ranking is only tested where it is wrong, so measure again with the new constants, and fit to all the rows.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "backends/native/plans/kernel_source.h"
#include "core/operands.h"
#include "results/store/result_rows.h"
#include "runtime/loader/plugin.h"

namespace {

using namespace convrig;
using native::PipelineCosts;

constexpr double kCyclesPerUs = 1750;

#define COST(name) \
  { #name, &PipelineCosts::name }
constexpr std::pair<const char*, double PipelineCosts::*> kCosts[] = {
    COST(launch),        COST(packing),     COST(packed_byte),   COST(summing),      COST(partial_byte),
    COST(wgmma),         COST(mma),         COST(lone_consumer), COST(wavefront),    COST(byte),
    COST(line),          COST(device_byte), COST(copy),          COST(gather_batch), COST(gather_load),
    COST(gathered_byte), COST(instruction), COST(round_trip),    COST(unhidden)};
#undef COST

struct Sample {
  native::ResourceUse use;
  double log_cycles;
};
using Race = std::vector<Sample>;

// A slow tiling counts for less, and so does an error that all of a layer's tilings share.
double loss(const std::vector<Race>& races, const PipelineCosts& costs) {
  double total = 0;
  for (const Race& race : races) {
    const double fastest = std::ranges::min(race, {}, &Sample::log_cycles).log_cycles;
    double weights = 0;
    double errors = 0;
    double squares = 0;
    for (const Sample& sample : race) {
      const double error = std::log(native::pipelined_cycles(sample.use, {}, costs)) - sample.log_cycles;
      const double weight = std::exp(fastest - sample.log_cycles);
      weights += weight;
      errors += weight * error;
      squares += weight * error * error;
    }
    total += squares - 0.95 * errors * errors / weights;
  }
  // Keeps a constant near its present value where the rows say little of it.
  for (const auto& [name, cost] : kCosts) total += 0.1 * std::pow(std::log(costs.*cost / PipelineCosts{}.*cost), 2);
  return total;
}

PipelineCosts fitted(const std::vector<Race>& races) {
  PipelineCosts best;
  double least = loss(races, best);
  for (const double factor : {1.5, 1.2, 1.08, 1.03}) {
    for (bool gained = true; std::exchange(gained, false);) {
      for (const auto& [name, cost] : kCosts) {
        for (const double step : {factor, 1 / factor}) {
          PipelineCosts tried = best;
          tried.*cost *= step;
          const double now = loss(races, tried);
          if (now >= least) continue;
          std::tie(best, least, gained) = std::tuple(tried, now, true);
        }
      }
    }
  }
  return best;
}

// How much slower the best of the `count` first-ranked tilings is than the best of all, as a geometric mean.
double regret(std::vector<Race> races, const PipelineCosts& costs, size_t count) {
  double sum = 0;
  for (Race& race : races) {
    sum -= std::ranges::min(race, {}, &Sample::log_cycles).log_cycles;
    std::ranges::sort(race, {}, [&](const Sample& sample) { return native::pipelined_cycles(sample.use, {}, costs); });
    race.resize(std::min(race.size(), count));
    sum += std::ranges::min(race, {}, &Sample::log_cycles).log_cycles;
  }
  return std::exp(sum / static_cast<double>(races.size()));
}

void add_races(const std::string& path, std::vector<Race>& races) {
  Input input(path, open_file(path));
  Messages messages;
  std::optional<Problem> problem;
  std::map<std::string, native::ResourceUse> uses;
  store::read_result_rows(input, messages, [&](const Entry& entry, const Result& result) {
    if (!result.timing || !result.kernel.starts_with("packed_")) return;
    if (std::exchange(problem, entry.problem) != entry.problem) {
      uses = native::resource_uses(native::layer_of(loader::problem_for_plugin(lowered(entry.problem))));
      races.emplace_back();
    }
    if (const auto found = uses.find(result.kernel); found != uses.end())
      races.back().push_back({found->second, std::log(result.timing->time_us * kCyclesPerUs)});
  });
  std::erase_if(races, [](const Race& race) { return race.empty(); });
}

}  // namespace

int main(int count, char** arguments) try {
  std::vector<Race> races;
  for (int i = 1; i < count; ++i) add_races(arguments[i], races);
  if (races.empty()) throw Error("name files with rows of packed kernels");
  const PipelineCosts costs = fitted(races);
  for (const auto& [name, cost] : kCosts) fmt::print("{} = {:.3g}, ", name, costs.*cost);
  fmt::print(
      "\nOver {} layers, the first tiling takes {:.3f} times as long as the fastest, and the best of six {:.3f}.\n",
      races.size(), regret(races, costs, 1), regret(races, costs, 6));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
