#include "models/results/model_result.h"

namespace convrig::models {
namespace {

void add_side(Record& record, const std::string& prefix, const ModelSide& side) {
  record.add_unless_empty(prefix + "device", side.device);
  record.add_unless_empty(prefix + "hardware", side.hardware);
  record.add_unless_empty(prefix + "compiler", side.compiler);
  record.add_unless_empty(prefix + "version", side.version);
  record.add_if_known(prefix + "time_ms", side.time_ms);
}

ModelSide side_in(const Record& record, const std::string& prefix) {
  return {record.text(prefix + "device"), record.text(prefix + "hardware"), record.text(prefix + "compiler"),
          record.text(prefix + "version"), record.real(prefix + "time_ms")};
}

std::optional<int> tolerance_in(const Record& record, std::string_view key) {
  const std::optional<int64_t> t = record.integer(key);
  if (t && (*t < kTightestTolerance || *t > kLoosestTolerance))
    throw Refusal("{} is {}, which is out of range", key, *t);
  return t ? std::optional(static_cast<int>(*t)) : std::nullopt;
}

}  // namespace

Record to_record(const ModelResult& result) {
  Record record;
  record.add_text("model", result.model);
  record.add_unless_empty("framework", result.framework);
  record.add_text("verdict", name(result.verdict));
  if (result.verdict != ModelVerdict::not_comparable) record.add_text("status", name(result.status));
  record.add_unless_empty("message", result.message);
  record.add("tolerance", int64_t{result.tolerance});
  if (const auto t = result.tightest()) record.add("tightest", int64_t{*t});
  record.add("equal", result.equal);
  record.add_if_known("max_diff", result.max_diff);
  record.add("blind", result.blind);
  if (result.scored) record.add_text("graphnet_status", name(result.scored->status));
  if (result.speedup) {
    record.add("speedup", result.speedup->ratio);
    record.add_if_known("speedup_low", result.speedup->low);
    record.add_if_known("speedup_high", result.speedup->high);
    record.add("noisy", result.noisy);
  }
  record.add_if_known("layers_compared", result.layers_compared);
  if (result.layer) {
    record.add_text("layer", result.layer->name);
    record.add("layer_line", result.layer->line);
    record.add_text("layer_operation", result.layer->operation);
    record.add_if_known("layer_distance", result.layer->distance);
    record.add_unless_empty("convolution", result.layer->convolution);
    record.add_unless_empty("script", result.layer->script);
  }
  add_side(record, "", result.target);
  add_side(record, "reference_", result.reference);
  record.add_if_known("scaled_distance", result.scaled_distance);
  record.add_if_known("scaled_limit", result.scaled_limit);
  return record;
}

ModelResult model_result_from_record(const Record& record) {
  ModelResult result{.model = record.text("model"),
                     .framework = record.text("framework"),
                     .verdict = parse_named<ModelVerdict>(record.text("verdict"), "verdict"),
                     .message = record.text("message"),
                     .tolerance = tolerance_in(record, "tolerance").value_or(kDefaultTolerance),
                     .equal = record.flag("equal").value_or(false),
                     .max_diff = record.real("max_diff"),
                     .noisy = record.flag("noisy").value_or(false),
                     .blind = record.flag("blind").value_or(false),
                     .scaled_distance = record.real("scaled_distance"),
                     .scaled_limit = record.real("scaled_limit"),
                     .layers_compared = record.integer("layers_compared"),
                     .target = side_in(record, ""),
                     .reference = side_in(record, "reference_")};
  if (record.find("status") != nullptr) result.status = parse_named<Status>(record.text("status"), "status");
  if (const auto ratio = record.real("speedup")) {
    if (*ratio < 0) throw Refusal("speedup is negative");
    result.speedup = {*ratio, record.real("speedup_low"), record.real("speedup_high")};
  }
  if (record.find("graphnet_status") != nullptr) {
    result.scored =
        scored_model(result.model, parse_named<LogStatus>(record.text("graphnet_status"), "graphnet_status"),
                     tolerance_in(record, "tightest"), result.speedup ? result.speedup->ratio : 1);
  }
  if (record.find("layer") != nullptr) {
    result.layer = {record.text("layer"),           record.integer("layer_line").value_or(0),
                    record.text("layer_operation"), record.real("layer_distance"),
                    record.text("convolution"),     record.text("script")};
  }
  return result;
}

ModelResult model_result_from_log(const ScoredModel& model, int tolerance) {
  ModelResult result{.model = model.path, .verdict = ModelVerdict::wrong, .tolerance = tolerance, .scored = model};
  if (model.status == LogStatus::correct) {
    result.speedup = {.ratio = model.speedup};
    if (model.passes_at(tolerance)) result.verdict = ModelVerdict::pass;
  } else if (model.status == LogStatus::shape_mismatch || model.status == LogStatus::type_mismatch) {
    result.message = "the dtypes or shapes of its outputs differ from the reference's";
  } else {
    result.verdict = ModelVerdict::failed;
    result.status = Status::error;
    result.message = name(model.status);
  }
  return result;
}

std::vector<Score> scores_of(const std::vector<ModelResult>& results, const ScoreOptions& options) {
  std::vector<ScoredModel> models;
  for (const ModelResult& result : results) {
    if (result.scored) models.push_back(*result.scored);
  }
  return scores_of(std::span<const ScoredModel>(models), options);
}

}  // namespace convrig::models
