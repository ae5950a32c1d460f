#include "models/logs/log_writer.h"

#include <cmath>

namespace convrig::models {
namespace {

template <typename Items, typename Show>
std::string listed(const Items& items, std::string_view separator, Show show) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.push_back(show(item));
  return join(texts, separator);
}

std::string python_list(const std::vector<std::string>& words) {
  return "[" + listed(words, ", ", [](const std::string& word) { return "'" + word + "'"; }) + "]";
}

std::string python_list(const std::vector<Shape>& shapes) {
  return "[" + listed(shapes, ", ", [](const Shape& shape) { return describe(shape); }) + "]";
}

std::string difference_text(double value, Framework framework) {
  if (framework == Framework::torch || !std::isfinite(value)) return python_repr(static_cast<float>(value));
  return value != 0 && (value > 1e5 || value < 1e-5) ? fmt::format("{:.5E}", value) : fmt::format("{:.5f}", value);
}

std::string speedup_text(double speedup) { return fmt::format("{:.5f}", speedup); }

}  // namespace

std::string inert(std::string_view text) {
  std::string safe = printable(text);
  safe = replaced(safe, "Error:", "Error -");
  safe = replaced(safe, "Exception:", "Exception -");
  safe = replaced(safe, "all_close", "all-close");
  for (const char* tag : {"Processing", "Config", "Result", "Performance", "Datatype", "DataType", "Shape",
                          "Correctness", "Speedup", "Verdict"}) {
    safe = replaced(safe, fmt::format("[{}]", tag), fmt::format("({})", tag));
  }
  return safe;
}

void LogWriter::line(std::string_view key, std::string_view value) {
  text_ += fmt::format("{} {} {}\n", prompt_, key, value);
}

// GraphNet's target splits these lines at ": " into exactly two parts.
void LogWriter::setting(std::string_view key, std::string_view value) {
  std::string text = trim(value).empty() ? "unknown" : inert(trim(value));
  text = replaced(text, ": ", " - ");
  line(fmt::format("[Config] {}:", key), text);
}

void LogWriter::processing(const SamplePath& path) { line("[Processing]", inert(path.shown.string())); }

void LogWriter::config(const Sample& sample, const RunSettings& settings, const Environment& environment) {
  setting("model", sample.model_name);
  setting("seed", std::to_string(settings.seed));
  setting("device", settings.device);
  setting("hardware", environment.hardware);
  if (framework_ == Framework::torch) setting("op_lib", settings.op_lib);
  setting("compiler", settings.compiler);
  setting("warmup", std::to_string(settings.warmup));
  setting("trials", std::to_string(settings.trials));
  setting("compile_framework_version", environment.version);
}

void LogWriter::success(const RunSettings& settings, const Environment& environment, const TrialTimes& times) {
  if (framework_ == Framework::torch) {
    text_ += fmt::format("[Profiling] Warm up {}, Trials {}\n", settings.warmup, times.e2e.size());
  } else {
    text_ += fmt::format("[Profiling] Using device: {} {}, warm up {}, trials {}\n", inert(settings.device),
                         inert(environment.hardware), settings.warmup, times.e2e.size());
  }
  const int decimals = framework_ == Framework::paddle && times.gpu.empty() ? 4 : 5;
  for (size_t i = 0; i < times.e2e.size(); ++i) {
    text_ += fmt::format("Trial {}: e2e={:.{}f} ms{}\n", i + 1, times.e2e[i], decimals,
                         i < times.gpu.size() ? fmt::format(", gpu={:.5f} ms", times.gpu[i]) : "");
  }
  line("[Result][status]", "eager:success");
}

void LogWriter::failure(std::string_view message, std::string_view details) {
  text_ += fmt::format("Run model failed: {}\n", inert(message));
  for (const std::string_view detail : split(details, '\n')) {
    if (!trim(detail).empty()) text_ += "  " + inert(detail) + '\n';
  }
  line("[Result][status]", "eager:failed");
}

void LogWriter::performance(std::string_view side, const Performance& performance) {
  line(fmt::format("[Performance][{}]:", side), to_json(performance));
}

void LogWriter::types(const Comparison& comparison) {
  const auto both = [](const auto& reference, const auto& target) {
    return fmt::format("eager:{} compiled:{} match:{}", python_list(reference), python_list(target),
                       reference == target ? "True" : "False");
  };
  line("[Datatype][eager]:", join(comparison.reference.dtypes, " "));
  line("[Datatype][compiled]:", join(comparison.target.dtypes, " "));
  line("[DataType]", both(comparison.reference.dtypes, comparison.target.dtypes));
  line("[Shape][eager]:", python_list(comparison.reference.shapes));
  line("[Shape][compiled]:", python_list(comparison.target.shapes));
  line("[Shape]", both(comparison.reference.shapes, comparison.target.shapes));
}

void LogWriter::comparison(const Comparison& comparison) {
  types(comparison);
  if (comparison.differences.empty()) return;
  const auto correctness = [&](const std::string& key, auto show) {
    line("[Correctness]" + key + ":", listed(comparison.differences, " ", show));
  };
  correctness("[equal]", [](const OutputDifference& output) { return output.equal ? "1" : "0"; });
  for (int t = kTightestTolerance; t <= kLoosestTolerance; ++t) {
    for (size_t family = 0; family < kTolerantTypes.size(); ++family) {
      correctness(log_key(bounds_at(t, kTolerantTypes[family])),
                  [&](const OutputDifference& output) { return output.close_from[family] <= t ? "1" : "0"; });
    }
  }
  const auto difference = [&](const std::string& key, double OutputDifference::*field) {
    correctness(key, [&](const OutputDifference& output) { return difference_text(output.*field, framework_); });
  };
  difference("[max_diff]", &OutputDifference::max);
  difference("[mean_diff]", &OutputDifference::mean);
  if (framework_ == Framework::paddle) {
    difference("[max_relative_diff]", &OutputDifference::max_relative);
    difference("[mean_relative_diff]", &OutputDifference::mean_relative);
  }
}

void LogWriter::speedups(const Performance& reference, const Performance& target) {
  performance("eager", reference);
  performance("compiled", target);
  if (reference.e2e && target.e2e) line("[Speedup][e2e]:", speedup_text(speedup_of(*reference.e2e, *target.e2e).ratio));
  if (reference.gpu && target.gpu && target.gpu->typical() > 0) {
    line("[Speedup][gpu]:", speedup_text(speedup_of(*reference.gpu, *target.gpu).ratio));
  }
}

double as_logged(double speedup) { return to_real(speedup_text(speedup)).value_or(speedup); }

}  // namespace convrig::models
