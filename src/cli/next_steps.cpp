#include "cli/next_steps.h"

#include <algorithm>

#include "core/problem_record.h"
#include "harness/shrink/session.h"
#include "support/process/shell_words.h"

namespace convrig::cli {

void NextSteps::add(const Outcome& outcome) {
  for (const Result& result : outcome.results) {
    any_timeout_ = any_timeout_ || result.status == Status::timeout;
    any_shortage_ = any_shortage_ || result.status == Status::out_of_memory;
    if (!is_faulty(result) || result.status == Status::out_of_memory) continue;
    any_fused_ = any_fused_ || outcome.entry.problem.is_fused();
    if (!first_) first_ = shrink::Failure{outcome.entry.problem, result};
  }
}

void NextSteps::say(const std::vector<std::string>& result_files, const api::Sources& sources,
                    const sweep::Request& request, Messages& messages) const {
  if (any_shortage_) messages.say("to use less memory: run it again with a smaller --batch-size");
  if (any_timeout_) {
    messages.say(fmt::format("to give slow kernels more time: run it again with a longer --timeout{}",
                             result_files.empty() ? "" : ", and with --retry-failed if it has --db"));
  }
  if (!first_) return;
  messages.say("to find the smallest problem that fails: " + shrink_command(result_files, sources, request));
}

std::string NextSteps::shrink_command(const std::vector<std::string>& result_files, const api::Sources& sources,
                                      sweep::Request request) const {
  std::vector<std::string> words{"convrig", "shrink"};
  request.python = sources.python;
  if (sources.read.from == "kernelbench") {  // A solution runs only with its problem's file.
    const Problem& problem = first_->problem;
    words.insert(words.end(), sources.named.begin(), sources.named.end());
    words.insert(words.end(), {"--from", "kernelbench", "--batch-size", std::to_string(problem.n), "--dtype",
                               std::string(name(problem.dtype)), "--layout", std::string(name(problem.layout)), "--dir",
                               std::string(name(problem.dir))});
    request = shrink::request_for(first_->result, request);
  } else if (result_files.empty()) {
    words.insert(words.end(), {"--cmd", to_json(to_record(first_->problem))});
    request = shrink::request_for(first_->result, request);
  } else {
    words.insert(words.end(), result_files.begin(), result_files.end());
    request.backends.clear();
    request.settings.kernel.clear();
  }
  if (any_fused_) words.emplace_back("--fused");
  return std::string(trim(process::shell_line(words) + ' ' + shrink::as_run_options(request)));
}

void say_next_steps(const std::vector<report::Run>& runs, std::vector<std::string> paths, Messages& messages) {
  NextSteps steps;
  sweep::Request request;
  for (const report::Run& run : runs) {
    for (const Outcome& outcome : run.outcomes) steps.add(outcome);
    if (!run.plugins.empty()) request.plugins = {"FILE"};
  }
  if (std::ranges::count(paths, "-") > 0) paths.clear();
  steps.say(paths, {}, request, messages);
}

}  // namespace convrig::cli
