#include "cli/score_options.h"

#include "models/report/model_rows.h"
#include "support/output_file.h"

namespace convrig::cli {

void ScoringOptions::declare(Options& options) {
  const auto take_tolerance = [this](const std::string& text) {
    const std::optional<int64_t> t = to_integer(text);
    if (!t || *t < models::kTightestTolerance || *t > models::kLoosestTolerance) {
      throw Error("--tolerance is {}; expected GraphNet's t, an integer from {} to {}, such as -3 for about 1e-3",
                  in_quotes(text), models::kTightestTolerance, models::kLoosestTolerance);
    }
    tolerance = static_cast<int>(*t);
  };
  options.value(
      "--tolerance", "T", take_tolerance,
      fmt::format("A model passes if it is close at GraphNet's t = T (default: {})", models::kDefaultTolerance));
  const auto take_penalty = [this](const std::string& text) {
    scores.negative_speedup_penalty = to_real(text).value_or(-1);
    if (scores.negative_speedup_penalty < 0)
      throw Error("--negative-speedup-penalty is {}; expected 0 or more", in_quotes(text));
  };
  options.value("--negative-speedup-penalty", "P", take_penalty, "A slow-down s scores s^(1+P) (default: 0)");
  const auto take_failure_score = [this](const std::string& text) {
    scores.failure_score = to_real(text).value_or(0);
    if (scores.failure_score <= 0) throw Error("--fpdb is {}; expected a number above 0", in_quotes(text));
  };
  options.value("--fpdb", "B", take_failure_score, "What a model that does not pass scores (default: 0.1)");
  options.value(
      "--positive-tolerance-interpretation", "RULE",
      [this](const std::string& text) {
        scores.forgiveness = parse_named<models::Forgiveness>(text, "--positive-tolerance-interpretation");
      },
      "Which failures ES(t) forgives: default or mismatch_extended");
  options.suggest(kNames<models::Forgiveness>);
  options.text("--scores", "FILE", path, "Also write S(t) and ES(t) there, as JSON lines");
}

void ScoringOptions::write_scores(const std::vector<models::ModelSet>& sets) const {
  if (!path.empty()) write_output(path, report::score_rows(sets, scores));
}

}  // namespace convrig::cli
