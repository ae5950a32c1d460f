#include "cli/session_options.h"

namespace convrig::cli {

void declare_sample_options(Options& options, models::SessionOptions& session) {
  options.heading("Samples");
  options.text("--model-path", "PATH", session.samples.model_path,
               "A GraphNet sample, a .pt2 file, a tree of them, or a torchvision or timm name. Loading a sample or a "
               ".pt2 file can run its code");
  options.text("--reference-dir", "FOLDER", session.reference_dir, "Where the references are kept");
  options.text("--allow-list", "FILE", session.samples.allow_list, "Take only these samples, one path a line");
  options.value(
      "--shard", "I/N", [&session](const std::string& text) { session.samples.shard = parse_shard(text); },
      "Take part I of N");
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
      fmt::format("The limit for one sample (default: {})", session.workers.timeout_seconds));
  options.flag("--spawn", session.workers.spawn, "Start Python afresh for each sample, if its runtime cannot fork");
  options.text("--python", "PATH", session.workers.python, process::kPythonHelp);
}

}  // namespace convrig::cli
