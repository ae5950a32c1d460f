#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/result.h"
#include "models/compare/scores.h"
#include "models/compare/times.h"

namespace convrig::models {

/// `failed` is a target that did not run to its end; `not_comparable` says nothing about the target.
enum class ModelVerdict { pass, wrong, failed, not_comparable };

/// The first statement of model.py whose output differs from the reference's, or which the compiler gets wrong.
struct DivergingLayer {
  std::string name;
  int64_t line = 0;
  std::string operation;
  std::optional<double> distance;  ///< Absent if the shapes differ, or what is finite in one is not in the other.
  std::string convolution;         ///< Its problem record, if it is one.
  std::string script;
};

/// One side of a comparison.
struct ModelSide {
  std::string device;
  std::string hardware;
  std::string compiler;
  std::string version;
  std::optional<double> time_ms;
};

/// What became of one model on the target.
struct ModelResult {
  std::string model;  ///< The sample's key.
  std::string framework;
  ModelVerdict verdict = ModelVerdict::not_comparable;
  Status status = Status::ok;
  /// Why it is no pass, and what else a reader should know.
  std::string message;
  int tolerance = kDefaultTolerance;
  /// Absent for a model that is not comparable, and so is in no score.
  std::optional<ScoredModel> scored;
  bool equal = false;
  std::optional<double> max_diff;
  std::optional<Speedup> speedup;
  bool noisy = false;
  /// It would pass with its input zeroed too, in both comparisons.
  bool blind = false;
  /// With scaled weights: an output's distance from the reference's as a share of its norm, and how far it may be. The
  /// distance is absent where it is not finite.
  std::optional<double> scaled_distance;
  std::optional<double> scaled_limit;
  std::optional<int64_t> layers_compared;
  std::optional<DivergingLayer> layer;
  ModelSide target;
  ModelSide reference;

  std::optional<int> tightest() const { return scored ? scored->tightest() : std::nullopt; }
  /// Agreement of its layers is evidence where its outputs are none; but layers run without the compiler.
  bool passes_blindly() const {
    return verdict == ModelVerdict::pass && blind && !(layers_compared > 0 && target.compiler == "nope");
  }
  void add_note(std::string_view note) { message += (message.empty() ? "" : "; ") + std::string(note); }
};

/// The results of one target, which are scored together.
struct ModelSet {
  std::string name;  ///< Where they were read from, if they were.
  std::vector<ModelResult> results;
  std::vector<std::string> doubts;  ///< Sentences that a reader needs before any count or score.
};

Record to_record(const ModelResult& result);
/// Throws a Refusal.
ModelResult model_result_from_record(const Record& record);
/// What a log says of a model, judged at this tolerance.
ModelResult model_result_from_log(const ScoredModel& model, int tolerance);

/// The scores of those that are comparable.
std::vector<Score> scores_of(const std::vector<ModelResult>& results, const ScoreOptions& options);

/// The keys that a result's record can have, in order.
inline constexpr auto kModelResultKeys = std::to_array<std::string_view>({"model",
                                                                          "framework",
                                                                          "verdict",
                                                                          "status",
                                                                          "message",
                                                                          "tolerance",
                                                                          "tightest",
                                                                          "equal",
                                                                          "max_diff",
                                                                          "blind",
                                                                          "graphnet_status",
                                                                          "speedup",
                                                                          "speedup_low",
                                                                          "speedup_high",
                                                                          "noisy",
                                                                          "layers_compared",
                                                                          "layer",
                                                                          "layer_line",
                                                                          "layer_operation",
                                                                          "layer_distance",
                                                                          "convolution",
                                                                          "script",
                                                                          "device",
                                                                          "hardware",
                                                                          "compiler",
                                                                          "version",
                                                                          "time_ms",
                                                                          "reference_device",
                                                                          "reference_hardware",
                                                                          "reference_compiler",
                                                                          "reference_version",
                                                                          "reference_time_ms",
                                                                          "scaled_distance",
                                                                          "scaled_limit"});

}  // namespace convrig::models

template <>
inline constexpr auto convrig::kNames<convrig::models::ModelVerdict> =
    std::to_array<std::string_view>({"pass", "wrong", "failed", "not_comparable"});
