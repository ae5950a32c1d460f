#pragma once

#include <limits>
#include <string>

#include "core/epilogue_filter.h"
#include "core/workload.h"
#include "support/io/input.h"
#include "support/messages.h"

namespace convrig::formats {

struct ReadOptions {
  std::string from;  ///< A format's name; empty to go by the content.
  /// Which commands, rows or operations to read: 1-based, inclusive, and counted on through all sources.
  int64_t start = 1;
  int64_t end = std::numeric_limits<int64_t>::max();
  /// --fwd-only and its kin; empty for all.
  std::vector<Direction> only;
  bool fused = false;           ///< Keep biases, residuals and activations.
  bool total_channels = false;  ///< A ck-dataset file holds channel totals, not channels per group.
  bool deconv = false;          ///< benchdnn descriptors are transposed layers, unless the source says otherwise.
  bool follow_includes = true;  ///< Of benchdnn batch files, and from a profile to its model.
  /// Sizes for an ONNX model's dimensions: "NAME=SIZE".
  std::vector<std::string> dimensions;
  std::string onnx_model;  ///< The model of an ONNX Runtime profile; empty for the one beside it.
};

/// Where readers put what they find.
class ReadContext {
 public:
  ReadContext(ReadOptions options, Messages& messages) : options_(std::move(options)), messages_(messages) {}

  const ReadOptions& options() const { return options_; }
  Messages& messages() { return messages_; }

  /// Call once for each command, row or operation that is a convolution, good or bad. False if it is outside --start
  /// and --end: then neither add nor refuse it.
  bool next_item() { return ++items_ >= options_.start && items_ <= options_.end; }
  /// Validates the problem (so it may throw a Refusal), and keeps the entry if its direction is wanted.
  /// Readers give every epilogue that they know of, and without --fused it is dropped here.
  void add(Entry entry);
  /// For a reader that tallies problems before it adds them: the epilogue, or without --fused an empty one.
  Epilogue kept(const Epilogue& epilogue) { return filter_(epilogue); }
  /// Under --fused, names a part of an epilogue that no record can state, or that is not read. Its convolution is kept
  /// without it.
  void cannot_state(std::string_view place, std::string_view what);
  /// Says in one line what was dropped for want of --fused, if anything was.
  void mention_dropped_epilogues() { filter_.mention(messages_); }
  void refuse(std::string_view place, std::string_view cause) { messages_.left_out(place, cause); }
  /// Refuses what began on this line and ends with the input's current one.
  void refuse(const Input& input, int64_t line, std::string_view cause);
  /// Call after accepting a line whose start alone would have been accepted too.
  void warn_if_unfinished(const Input& input) {
    if (input.line_is_unfinished() && input.line_number() > 1) warn_of_missing_line_end(input);
  }
  /// Says why a source may hold no convolution, or what it held instead. Shown only if it turns out to hold none.
  void explain_emptiness(std::string reason) { emptiness_ = std::move(reason); }

  /// Time that a trace or log saw go to anything but convolutions, on the clock of its observed times.
  void add_other_time(double time_us) { other_time_us_ = other_time_us_.value_or(0) + time_us; }
  std::optional<double> other_time_us() const { return other_time_us_; }

  int64_t items() const { return items_; }
  /// How many valid entries were offered, wanted or not.
  int64_t entries_seen() const { return entries_seen_; }
  std::string take_emptiness() { return std::exchange(emptiness_, {}); }
  Workload take_workload() { return std::move(workload_); }

 private:
  void warn_of_missing_line_end(const Input& input);

  ReadOptions options_;
  Messages& messages_;
  Workload workload_;
  EpilogueFilter filter_{options_.fused};
  int64_t items_ = 0;
  int64_t entries_seen_ = 0;
  std::string emptiness_;
  std::optional<double> other_time_us_;
};

/// "3 distinct problems (2 fwd, 1 bwd_weight)".
std::string summary_of(const Workload& workload);

}  // namespace convrig::formats
