#include "api/tuning/choice.h"

#include <algorithm>
#include <filesystem>

#include "core/operands.h"
#include "harness/trial/adapter.h"
#include "support/hash.h"
#include "support/statistics.h"
#include "support/text.h"

namespace convrig::api::tuning {
namespace {

// A smaller gain does not repeat from one run to the next.
constexpr double kNoise = 1.03;
// Rounding twice, for the sum and for the bias, gives an error of sqrt(2) times that of rounding once.
constexpr double kErrorRatio = 1.5;
// What two orders of an f32 sum differ by. TF32 errs ten times more.
constexpr double kNegligibleError = 3e-5;

// Nothing for a kernel that needs a padded copy of its input, which `apply` does not make.
std::optional<plan::KernelChoice> choice_of(const Problem& problem, const Result& result) {
  plan::KernelChoice choice{result.backend, result.library, result.kernel,        "", "",
                            problem.dtype,  problem.layout, problem.epilogue.bias};
  for (const std::vector<trial::Conversion>& tier : trial::tiers_of(lowered(problem), {})) {
    for (const auto& [converted, label] : tier) {
      const std::string suffix = '@' + replaced(label, " ", "+");
      if (label.empty() || !result.kernel.ends_with(suffix) || !result.ran_as.starts_with(label)) continue;
      if (contains(label, "padded")) return std::nullopt;
      choice.name.resize(choice.name.size() - suffix.size());
      choice.dtype = converted.dtype;
      choice.layout = converted.layout;
      return choice;
    }
  }
  return choice;
}

bool is_clearly_less(const std::vector<double>& a, const std::vector<double>& b) {
  return median(a) * kNoise < median(b) && quantile(a, 0.75) < quantile(b, 0.25);
}

}  // namespace

std::vector<plan::KernelChoice> candidates_of(const Outcome& outcome, const std::vector<Setup>& setups,
                                              const std::vector<std::string>& plugins) {
  std::vector<Result> exact = outcome.results;
  // Only a back end's best is sure to have had every probe, and a check after its timing.
  std::erase_if(exact, [](const Result& result) {
    return !result.is_best || !result.may_be_best() || result.verdict != Verdict::exact;
  });
  std::ranges::stable_sort(exact, {}, [](const Result& result) { return result.timing->time_us; });
  std::vector<plan::KernelChoice> candidates;
  for (const Result& result : exact) {
    const auto setup = std::ranges::find(setups, result.backend, &Setup::backend);
    if (setup == setups.end() || !setup->details.contains("module")) continue;
    std::optional<plan::KernelChoice> choice = choice_of(outcome.entry.problem, result);
    if (!choice) continue;
    if (const std::string& path = setup->details.at("module"); std::ranges::count(plugins, path) > 0) {
      choice->plugin = std::filesystem::absolute(path).lexically_normal();
      choice->plugin_hash = file_hash(path);
    }
    candidates.push_back(*std::move(choice));
  }
  return candidates;
}

double CallTimes::median_us() const { return median(device_us); }
double CallTimes::pace_us() const { return std::max(median_us(), median(host_us)); }

bool is_faster(const CallTimes& routed, const CallTimes& stock) {
  if (is_clearly_less(routed.device_us, stock.device_us)) return routed.pace_us() <= stock.pace_us();
  return is_clearly_less(routed.host_us, stock.host_us) && routed.pace_us() * kNoise < stock.pace_us() &&
         routed.median_us() <= stock.median_us() * kNoise;
}

std::string objection_to(const Accuracy& accuracy) {
  if (accuracy.loses_nan) return "it loses a NaN that PyTorch's keeps";
  if (accuracy.routed_error <= std::max(kErrorRatio * accuracy.stock_error, kNegligibleError)) return "";
  return fmt::format("it is less precise than PyTorch's ({:.1e} against {:.1e})", accuracy.routed_error,
                     accuracy.stock_error);
}

}  // namespace convrig::api::tuning
