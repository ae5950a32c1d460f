#include "models/report/model_rows.h"

#include "support/csv_text.h"

namespace convrig::report {

std::string model_csv_header() { return join(models::kModelResultKeys, ",") + '\n'; }

std::string model_row(const models::ModelResult& result, bool as_csv) {
  return as_csv ? csv_row(to_record(result), models::kModelResultKeys) : to_json(to_record(result)) + '\n';
}

std::string score_rows(const std::vector<models::ModelSet>& sets, const models::ScoreOptions& options) {
  std::string text;
  for (const models::ModelSet& set : sets) {
    for (const models::Score& score : scores_of(set.results, options)) {
      Record record;
      record.add_unless_empty("source", set.name);
      record.add("t", int64_t{score.t});
      record.add("close", score.passing);
      record.add("s", score.s);
      record.add("es", score.es);
      text += to_json(record) + '\n';
    }
  }
  return text;
}

}  // namespace convrig::report
