#include "harness/slurm/slurm.h"

#include <unistd.h>

#include <algorithm>

#include "support/error.h"
#include "support/process/transcript.h"
#include "support/text.h"

namespace convrig::slurm {
namespace {

struct Answer {
  std::vector<std::string> lines;
  process::Ending ending;

  std::string describe() const { return lines.empty() ? ending.describe() : join(lines, "; "); }
};

// With no deadline: Slurm's commands have time-outs of their own, and `sbatch --wait` is meant to take long.
Answer ask(const process::Launch& launch) {
  Answer answer;
  const auto keep = [&](const std::string& line) { answer.lines.emplace_back(trim(line)); };
  answer.ending = process::run_to_end(launch, process::Clock::time_point::max(), keep).ending;
  return answer;
}

// squeue takes filters from these, which --all does not undo, and a job that they hid would be taken to have ended.
process::Launch without_squeue_variables(std::vector<std::string> arguments) {
  process::Launch launch{.arguments = std::move(arguments)};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (text.starts_with("SQUEUE_")) launch.environment.emplace_back(text.substr(0, text.find('=')), std::nullopt);
  }
  return launch;
}

}  // namespace

std::string job_number(const JobId& job) { return job.substr(0, job.find(';')); }

void require_slurm() {
  if (!process::find_program("sbatch")) {
    throw Error("--slurm needs sbatch, which is not on PATH; without Slurm, run each part with --shard and merge them");
  }
}

JobId submit_script(const std::string& script, const std::vector<std::string>& options) {
  std::vector<std::string> arguments{"sbatch", "--parsable"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.push_back(script);
  // A site's notices come before or after the number. The exit status is no guide: with --wait it is the job's.
  const Answer answer = ask({.arguments = arguments});
  const auto id = std::find_if(answer.lines.rbegin(), answer.lines.rend(),
                               [](const std::string& line) { return to_integer(job_number(line)).has_value(); });
  if (id == answer.lines.rend()) throw Error("sbatch submitted no job: {}", answer.describe());
  return *id;
}

bool is_queued(const JobId& job) {
  // All of the user's jobs, since asking for one that Slurm has forgotten is an error like any other.
  std::vector<std::string> arguments{"squeue", "--noheader", "--all", "--format=%F",
                                     fmt::format("--user={}", ::getuid())};
  const std::string number = job_number(job);
  if (number != job) arguments.push_back("--clusters=" + job.substr(number.size() + 1));
  const Answer answer = ask(without_squeue_variables(arguments));
  if (answer.ending.exit_code != 0) throw Error("cannot tell whether job {} has ended: {}", number, answer.describe());
  return std::count(answer.lines.begin(), answer.lines.end(), number) > 0;
}

}  // namespace convrig::slurm
