// Fits the costs that rank each family's tilings to measured times, and prints the lines of families/costs.h.
//
//   convrig run LAYERS --backend native --exhaustive --no-verification --format jsonl > rows.jsonl
//   cmake --build build --target native_costs && build/bin/native_costs rows.jsonl
//
// A ranking is only tested where it is wrong, so measure again with the new constants, and fit to all the rows.

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <tuple>
#include <utility>

#include "backends/native/plans/kernel_source.h"
#include "core/operands.h"
#include "results/store/result_rows.h"
#include "runtime/loader/plugin.h"

namespace {

using namespace convrig;

constexpr double kCyclesPerUs = 1750;

struct Sample {
  native::ResourceUse use;
  double log_cycles;
};
using Race = std::vector<Sample>;

// The races that one set of constants ranks.
struct Measured {
  const native::Family* family = nullptr;
  native::Costs present;
  std::vector<Race> races;
};

template <typename Costs>
using Values = std::array<double, sizeof(Costs) / sizeof(double)>;

// A slow tiling counts for less, and so does an error that all of a layer's tilings share.
double loss(const std::vector<Race>& races, const native::Costs& costs) {
  double total = 0;
  for (const Race& race : races) {
    const double fastest = std::ranges::min(race, {}, &Sample::log_cycles).log_cycles;
    double weights = 0;
    double errors = 0;
    double squares = 0;
    for (const Sample& sample : race) {
      const double error = std::log(native::estimated_cycles(sample.use, {}, costs)) - sample.log_cycles;
      const double weight = std::exp(2 * (fastest - sample.log_cycles));
      weights += weight;
      errors += weight * error;
      squares += weight * error * error;
    }
    total += squares - 0.95 * errors * errors / weights;
  }
  return total;
}

template <typename Costs>
Costs fitted(const std::vector<Race>& races, const Costs& present) {
  const auto start = std::bit_cast<Values<Costs>>(present);
  // Keeps a constant near its present value where the rows say little of it.
  const auto loss_of = [&](const Values<Costs>& values) {
    double total = loss(races, std::bit_cast<Costs>(values));
    for (size_t i = 0; i < values.size(); ++i) total += 0.02 * std::pow(std::log(values[i] / start[i]), 2);
    return total;
  };
  auto best = start;
  double least = loss_of(best);
  for (const double factor : {1.5, 1.2, 1.08, 1.03}) {
    for (bool gained = true; std::exchange(gained, false);) {
      for (size_t i = 0; i < 2 * best.size(); ++i) {
        auto tried = best;
        tried[i / 2] *= i % 2 == 0 ? factor : 1 / factor;
        if (const double now = loss_of(tried); now < least)
          std::tie(best, least, gained) = std::tuple(tried, now, true);
      }
    }
  }
  return std::bit_cast<Costs>(best);
}

// How much slower the best of the `count` first-ranked tilings is than the best of all, as a geometric mean.
double regret(std::vector<Race> races, const native::Costs& costs, size_t count) {
  double sum = 0;
  for (Race& race : races) {
    sum -= std::ranges::min(race, {}, &Sample::log_cycles).log_cycles;
    std::ranges::sort(race, {}, [&](const Sample& sample) { return native::estimated_cycles(sample.use, {}, costs); });
    race.resize(std::min(race.size(), count));
    sum += std::ranges::min(race, {}, &Sample::log_cycles).log_cycles;
  }
  return std::exp(sum / static_cast<double>(races.size()));
}

void add_races(const std::string& path, std::map<std::string, Measured>& all) {
  Input input(path, open_file(path));
  Messages messages;
  std::optional<Problem> problem;
  native::Layer layer;
  std::map<std::string, native::FamilyUse> uses;
  store::read_result_rows(input, messages, [&](const Entry& entry, const Result& result, int64_t /*line*/) {
    if (!result.timing || result.backend != kNativeBackend) return;
    if (std::exchange(problem, entry.problem) != entry.problem) {
      layer = native::layer_of(loader::problem_for_plugin(lowered(entry.problem)));
      uses = native::resource_uses(layer);
      for (auto& [name, measured] : all) measured.races.emplace_back();
    }
    const auto found = uses.find(result.kernel);
    if (found == uses.end()) return;
    const auto& [family, use] = found->second;
    std::string name = fmt::format("{}{}", family->name, layer.direction == CONVRIG_BWD_WEIGHT ? "Weight" : "Data");
    name[0] = static_cast<char>(std::toupper(name[0]));
    Measured& measured = all.try_emplace(name, Measured{family, family->costs_for(layer), {{}}}).first->second;
    measured.races.back().push_back({use, std::log(result.timing->time_us * kCyclesPerUs)});
  });
}

template <typename Costs>
void print_fit(const std::string& name, const Measured& measured, const Costs& present) {
  const Costs costs = fitted(measured.races, present);
  fmt::print("inline constexpr {} k{}{{{:.4g}}};\n",
             std::is_same_v<Costs, native::BlockCosts> ? "BlockCosts" : "PipelineCosts", name,
             fmt::join(std::bit_cast<Values<Costs>>(costs), ", "));
  const size_t raced = 3 * measured.family->share_of_race;
  fmt::print(stderr, "{}: over {} layers, the best of {} takes {:.3f} times as long as the fastest; before, {:.3f}\n",
             name, measured.races.size(), raced, regret(measured.races, costs, raced),
             regret(measured.races, present, raced));
}

}  // namespace

int main(int count, char** arguments) try {
  std::map<std::string, Measured> all;
  for (int i = 1; i < count; ++i) add_races(arguments[i], all);
  if (all.empty()) throw Error("name files with rows of native kernels");
  for (auto& entry : all) {
    std::erase_if(entry.second.races, [](const Race& race) { return race.size() < 2; });
    if (entry.second.races.empty()) continue;
    std::visit([&](const auto& present) { print_fit(entry.first, entry.second, present); }, entry.second.present);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
