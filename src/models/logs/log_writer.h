#pragma once

#include <string>
#include <string_view>

#include "models/compare/comparison.h"
#include "models/compare/times.h"
#include "models/samples/sample.h"
#include "models/worker/settings.h"

namespace convrig::models {

inline constexpr const char* kDefaultLogPrompt = "graph-net-test-device-log";

/// Marks our own line after each model: its result record. It holds what GraphNet's lines cannot, and its tools pass
/// over it.
inline constexpr const char* kVerdictMark = "[Verdict]";

/// Text that may stand anywhere in a log. GraphNet's analysis searches every line for certain words, and would take a
/// model's name or message that holds one for a result.
std::string inert(std::string_view text);

/// One sample's lines, as GraphNet prints and parses them.
class LogWriter {
 public:
  LogWriter(std::string prompt, Framework framework) : prompt_(std::move(prompt)), framework_(framework) {}

  void processing(const SamplePath& path);
  void config(const Sample& sample, const RunSettings& settings, const Environment& environment);
  void success(const RunSettings& settings, const Environment& environment, const TrialTimes& times);
  void failure(std::string_view message, std::string_view details);
  /// `side` is "eager" for the reference, and "compiled" for the target.
  void performance(std::string_view side, const Performance& performance);
  void comparison(const Comparison& comparison);
  void speedups(const Performance& reference, const Performance& target);

  const std::string& text() const { return text_; }

 private:
  void line(std::string_view key, std::string_view value);
  void setting(std::string_view key, std::string_view value);
  void types(const Comparison& comparison);

  std::string prompt_;
  Framework framework_;
  std::string text_;
};

/// A speed-up as the log holds it, and so as GraphNet scores it.
double as_logged(double speedup);

}  // namespace convrig::models
