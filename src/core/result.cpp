#include "core/result.h"

#include <cmath>
#include <map>

namespace convrig {
namespace {

void add_fields(Record& record, const Result& result, const Problem* problem) {
  record.add_text("backend", result.backend);
  record.add_text("device", result.device);
  record.add_text("library", result.library);
  record.add_text("cache", name(result.cache));
  record.add_text("kernel", result.kernel);
  record.add_unless_empty("ran_as", result.ran_as);
  record.add_text("status", name(result.status));
  record.add_unless_empty("message", result.message);
  record.add_text("verdict", name(result.verdict));
  record.add_if_known("max_error", six_digits(result.max_error));
  record.add_unless_empty("coverage", result.coverage);
  record.add_unless_empty("digest", result.digest);
  if (const auto& timing = result.timing) {
    record.add_if_known("time_us", six_digits(timing->time_us));
    record.add_if_known("q1_us", six_digits(timing->q1_us));
    record.add_if_known("q3_us", six_digits(timing->q3_us));
    record.add("samples", timing->samples);
    record.add("raced_out", timing->raced_out);
    if (timing->disturbed) record.add("disturbed", true);
    record.add_if_known("yardstick_us", six_digits(timing->yardstick_us));
    if (problem != nullptr) {
      record.add_if_known("tflops", six_digits(flops(*problem) / timing->time_us / 1e6));
      record.add_if_known("gbps", six_digits(bytes(*problem) / timing->time_us / 1e3));
    }
  }
  record.add_if_known("floor_us", six_digits(result.floor_us));
  record.add_if_known("workspace", result.workspace);
  record.add("default", result.is_default);
  record.add("best", result.is_best);
  if (result.timing && result.timing->estimated) record.add("estimated", true);
  record.add_unless_empty("notes", result.notes);
}

}  // namespace

const Result* Outcome::best() const {
  const Result* fastest = nullptr;
  for (const Result& result : results) {
    if (!result.is_best || !result.timing) continue;
    if (fastest == nullptr || result.timing->time_us < fastest->timing->time_us) fastest = &result;
  }
  return fastest;
}

const Result* Outcome::best_of(std::string_view backend) const {
  const auto found = std::find_if(results.begin(), results.end(),
                                  [&](const Result& result) { return result.is_best && result.backend == backend; });
  return found != results.end() ? &*found : nullptr;
}

const Result* Outcome::default_of(std::string_view backend) const {
  for (const Result& result : results) {
    if (result.is_default && result.backend == backend) return &result;
  }
  return nullptr;
}

void mark_best(std::vector<Result>& results) {
  std::map<std::string_view, Result*> fastest;
  for (Result& result : results) {
    result.is_best = false;
    if (!result.may_be_best()) continue;
    Result*& leader = fastest[result.backend];
    if (leader == nullptr || result.timing->time_us < leader->timing->time_us) leader = &result;
  }
  for (const auto& [backend, result] : fastest) result->is_best = true;
}

Record to_record(const Result& result) {
  Record record;
  add_fields(record, result, nullptr);
  return record;
}

Record to_record(const Outcome& outcome, const Result& result) {
  Record record = to_record(outcome.entry);
  add_fields(record, result, &outcome.entry.problem);
  record.add("problem", outcome.number);
  record.add("shape", describe_shape(outcome.entry.problem));
  return record;
}

Result result_from_record(const Record& record) {
  Result result;
  result.backend = record.text("backend");
  result.device = record.text("device");
  result.library = record.text("library");
  result.cache = parse_named<CacheMode>(record.text("cache"), "cache");
  result.kernel = record.text("kernel");
  result.ran_as = record.text("ran_as");
  result.status = parse_named<Status>(record.text("status"), "status");
  result.message = record.text("message");
  result.verdict = parse_named<Verdict>(record.text("verdict"), "verdict");
  result.max_error = record.real("max_error");
  result.coverage = record.text("coverage");
  result.notes = record.text("notes");
  result.digest = record.text("digest");
  if (const auto time_us = record.real("time_us")) {
    result.timing = {*time_us,
                     record.real("q1_us"),
                     record.real("q3_us"),
                     record.integer("samples").value_or(0),
                     record.flag("raced_out").value_or(false),
                     record.flag("disturbed").value_or(false),
                     record.real("yardstick_us"),
                     record.flag("estimated").value_or(false)};
  }
  result.floor_us = record.real("floor_us");
  result.workspace = record.integer("workspace");
  result.is_default = record.flag("default").value_or(false);
  result.is_best = record.flag("best").value_or(false);
  return result;
}

bool broke_down(const Result& result) {
  return result.status == Status::crashed || result.status == Status::timeout || result.status == Status::error;
}

bool is_faulty(const Result& result) { return result.verdict == Verdict::wrong || broke_down(result); }

}  // namespace convrig
