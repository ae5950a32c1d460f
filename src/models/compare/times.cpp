#include "models/compare/times.h"

#include <rapidjson/document.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/error.h"
#include "support/json_writer.h"
#include "support/statistics.h"
#include "support/text.h"

namespace convrig::models {
namespace {

double to_six_digits(double value) { return six_digits(value).value_or(value); }

std::optional<TimeSummary> summary_of(const std::vector<double>& times) {
  if (times.empty()) return std::nullopt;
  const auto count = static_cast<double>(times.size());
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / count;
  double squares = 0;
  for (const double time : times) squares += (time - mean) * (time - mean);
  const auto [least, most] = std::minmax_element(times.begin(), times.end());
  return TimeSummary{.median = to_six_digits(median(times)),
                     .iqr = to_six_digits(quantile(times, 0.75) - quantile(times, 0.25)),
                     .mean = to_six_digits(mean),
                     .std = to_six_digits(std::sqrt(squares / count)),
                     .min = to_six_digits(*least),
                     .max = to_six_digits(*most),
                     .trials = std::ssize(times)};
}

std::optional<RawJson> summary_json(const std::optional<TimeSummary>& summary) {
  if (!summary) return std::nullopt;
  const auto number = [](std::optional<double> value) {
    return value ? std::optional(RawJson{python_repr(*value)}) : std::nullopt;
  };
  JsonWriter out;
  out.object("median", number(summary->median), "iqr", number(summary->iqr), "mean", number(summary->mean), "std",
             number(summary->std), "min", number(summary->min), "max", number(summary->max));
  return RawJson{out.text()};
}

std::optional<TimeSummary> summary_under(const rapidjson::Value& all, const char* clock, int64_t trials) {
  if (!all.HasMember(clock) || !all[clock].IsObject()) return std::nullopt;
  const auto number = [&object = all[clock]](const char* key) {
    return object.HasMember(key) && object[key].IsNumber() ? std::optional(object[key].GetDouble()) : std::nullopt;
  };
  const TimeSummary summary{number("median"),
                            number("iqr"),
                            number("mean").value_or(0),
                            number("std").value_or(0),
                            number("min").value_or(0),
                            number("max").value_or(0),
                            trials};
  return summary.typical() > 0 ? std::optional(summary) : std::nullopt;
}

// The standard error of the median or the mean, as a share of it, for times that are roughly normal.
double relative_error(const TimeSummary& summary, bool of_median) {
  constexpr double kMedianErrorPerIqr = 1.2533 / 1.349;
  const auto trials = static_cast<double>(summary.trials);
  if (!of_median) return summary.std / std::sqrt(trials - 1) / summary.mean;
  return kMedianErrorPerIqr * summary.iqr.value_or(1.349 * summary.std) / std::sqrt(trials) / summary.typical();
}

}  // namespace

bool TimeSummary::is_noisy() const {
  constexpr double kMostSpread = 0.2;
  return iqr && *iqr > kMostSpread * typical();
}

Performance summarise(const TrialTimes& times) { return {summary_of(times.e2e), summary_of(times.gpu)}; }

std::string to_json(const Performance& performance) {
  JsonWriter out;
  out.object("e2e", summary_json(performance.e2e), "gpu", summary_json(performance.gpu));
  return join(split(join(split(out.text(), ':'), ": "), ','), ", ");  // As Python spaces it.
}

Performance performance_from_json(std::string_view json, int64_t trials) {
  rapidjson::Document document;
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag>(json.data(), json.size());
  if (document.HasParseError() || !document.IsObject()) throw Refusal("its times are not a JSON object");
  return {summary_under(document, "e2e", trials), summary_under(document, "gpu", trials)};
}

Speedup speedup_of(const TimeSummary& reference, const TimeSummary& target) {
  const bool of_medians = reference.median && target.median;
  Speedup speedup{.ratio = of_medians ? *reference.median / *target.median : reference.mean / target.mean};
  const auto fewest = static_cast<double>(std::min(reference.trials, target.trials));
  if (fewest < 3) return speedup;
  // 1.96 for many trials. Quartiles of few understate the spread; the rest is fitted to cover 95 % from three trials
  // on.
  const double factor = 1.96 + 3.5 / (fewest - 1);
  const double margin = factor * std::hypot(relative_error(reference, of_medians), relative_error(target, of_medians));
  constexpr double kWidestFactor = 100;
  if (!(margin < std::log(kWidestFactor))) return speedup;
  speedup.low = speedup.ratio * std::exp(-margin);
  speedup.high = speedup.ratio * std::exp(margin);
  return speedup;
}

std::string python_repr(double value) {
  if (std::isnan(value)) return "nan";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

}  // namespace convrig::models
