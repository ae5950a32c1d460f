#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/logs/log_writer.h"
#include "models/references/names.h"
#include "models/samples/choice.h"
#include "models/worker/workers.h"

namespace convrig::models {

/// The flags that `reference` and `target` share.
struct SessionOptions {
  SampleChoice samples;
  std::string reference_dir;
  std::string random_states_path;
  std::string log_prompt = kDefaultLogPrompt;
  WorkerOptions workers;
  bool layers = false;
};

/// What `reference` and `target` both do around each sample.
class Session {
 public:
  /// Finds and chooses the samples. Throws an Error.
  Session(const SessionOptions& options, Messages& messages);

  ReferenceNames& names() { return names_; }
  Workers& workers() { return workers_; }
  const std::vector<SamplePath>& samples() const { return samples_; }

  /// What a framework runs with, given these flags. Where Paddle lacks its usual compiler, it runs without one.
  RunSettings usable_settings(Framework framework, RunSettings settings);
  /// Checks the device and compiler for every framework among the samples, before any time is spent. Throws an Error.
  void check_settings(const RunSettings& settings);
  /// How a sample counts in the closing lines. One that could not be compared is not among those verified.
  enum class Visit { good, failed, uncounted };
  /// Announces and visits each sample, until a signal comes; then prints GraphNet's closing lines.
  void for_each(std::string_view script, const std::function<Visit(const SamplePath&)>& visit);
  /// The file of random states that applies, or "". It says which in the log.
  std::string find_random_states(const Sample& sample);
  /// Empty where no file of random states applies.
  std::string random_states_checksum(const Sample& sample) const;
  /// Prints lines of a log.
  void print(std::string_view text);

 private:
  Session(const SessionOptions& options, Messages& messages, std::vector<SamplePath> found);
  void check_name(const SamplePath& named);
  void check_framework(Framework framework, RunSettings settings);
  bool takes_random_states(const Sample& sample) const;

  const SessionOptions& options_;
  Messages& messages_;
  ReferenceNames names_;
  std::vector<SamplePath> samples_;
  Workers workers_;
  bool lacks_cinn_ = false;
};

}  // namespace convrig::models
