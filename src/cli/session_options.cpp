#include "cli/session_options.h"

namespace convrig::cli {

void declare_sample_options(Options& options, models::SessionOptions& session) {
  options.heading("Samples");
  options.text("--model-path", "FOLDER", session.samples.model_path,
               "A GraphNet sample or a tree of them; each model.py is executed");
  options.text("--reference-dir", "FOLDER", session.reference_dir, "Where the references are kept");
  options.text("--allow-list", "FILE", session.samples.allow_list, "Take only these samples, one path a line");
  options.value(
      "--shard", "I/N", [&session](const std::string& text) { session.samples.shard = parse_shard(text); },
      "Part I of N");
  options.value(
      "--random-states-path", "FOLDER",
      // GraphNet's own scripts pass this word for no folder.
      [&session](const std::string& path) { session.random_states_path = path == "None" ? "" : path; },
      "States from which Paddle samples' tensors are drawn");
}

void declare_worker_options(Options& options, models::SessionOptions& session) {
  options.text("--log-prompt", "TEXT", session.log_prompt,
               fmt::format("What log lines start with (default: {})", models::kDefaultLogPrompt));
  options.seconds(
      "--timeout", [&session](double seconds) { session.workers.timeout_seconds = seconds; },
      fmt::format("For one sample (default: {})", session.workers.timeout_seconds));
  options.flag("--spawn", session.workers.spawn, "Start Python afresh for each sample, if its runtime cannot fork");
  options.text("--python", "PATH", session.workers.python, process::kPythonHelp);
}

void check_session_options(const models::SessionOptions& session) {
  if (session.samples.model_path.empty()) throw Error("--model-path is required: a sample's folder, or a tree of them");
  if (session.reference_dir.empty()) throw Error("--reference-dir is required");
  if (models::inert(session.log_prompt) != session.log_prompt) {
    throw Error("--log-prompt is {}, which GraphNet's tools would misread", in_quotes(session.log_prompt));
  }
}

void declare_score_options(Options& options, int& tolerance, models::ScoreOptions& scores) {
  const auto take_tolerance = [&tolerance](const std::string& text) {
    const std::optional<int64_t> t = to_integer(text);
    if (!t || *t < models::kTightestTolerance || *t > models::kLoosestTolerance) {
      throw Error("--tolerance is {}; expected GraphNet's t, an integer from {} to {}, such as -3 for about 1e-3",
                  in_quotes(text), models::kTightestTolerance, models::kLoosestTolerance);
    }
    tolerance = static_cast<int>(*t);
  };
  options.value("--tolerance", "T", take_tolerance,
                fmt::format("A model passes if it is close at GraphNet's t = T (default: {})", tolerance));
  const auto take_penalty = [&scores](const std::string& text) {
    scores.negative_speedup_penalty = to_real(text).value_or(-1);
    if (scores.negative_speedup_penalty < 0)
      throw Error("--negative-speedup-penalty is {}; expected 0 or more", in_quotes(text));
  };
  options.value("--negative-speedup-penalty", "P", take_penalty, "A slow-down s scores s^(1+P) (default: 0)");
  const auto take_failure_score = [&scores](const std::string& text) {
    scores.failure_score = to_real(text).value_or(0);
    if (scores.failure_score <= 0) throw Error("--fpdb is {}; expected a number above 0", in_quotes(text));
  };
  options.value("--fpdb", "B", take_failure_score, "What a model that does not pass scores (default: 0.1)");
  options.value(
      "--positive-tolerance-interpretation", "RULE",
      [&scores](const std::string& text) {
        scores.forgiveness = parse_named<models::Forgiveness>(text, "--positive-tolerance-interpretation");
      },
      "Which failures ES(t) forgives: default or mismatch_extended");
}

}  // namespace convrig::cli
