#include "cli/store_options.h"

#include <fstream>

#include "support/output_file.h"
#include "support/paths.h"
#include "support/process/child.h"
#include "support/process/shell_words.h"

namespace convrig::cli {
namespace {

void add_sbatch_words(std::vector<std::string>& options, const std::string& text) {
  const auto words = process::shell_words(text);
  if (!words) throw Error("the sbatch options {} leave a quote open", in_quotes(text));
  options.insert(options.end(), words->begin(), words->end());
}

std::vector<std::string> own_command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  words.at(0) = program_path();
  return words;
}

}  // namespace

void declare_store_options(Options& options, api::Storage& storage) {
  options.heading("Keeping results");
  const auto take_path = [&storage](const std::string& path) {
    if (path.empty()) throw Error("--db needs the name of a file");
    storage.path = path;
  };
  options.value("--db", "FILE", take_path, "Keep results in this store, and do only what it lacks");
  options.flag("--retry-failed", storage.reuse.retry_failed,
               "Also do again what crashed, timed out, failed or was wrong");
  options.flag("--rerun", storage.reuse.rerun, "Do everything again");
  declare_slurm_options(options, storage);
}

void declare_slurm_options(Options& options, api::Storage& storage) {
  options.heading("On a cluster");
  options.value(
      "--slurm", "N",
      [&storage](const std::string& text) {
        storage.array = slurm::parse_array_size(text);
        storage.command = own_command_line();
      },
      "Submit the work as N Slurm tasks; N%M runs M at a time");
  options.each(
      "--sbatch", "OPTIONS", [&storage](const std::string& text) { add_sbatch_words(storage.task_options, text); },
      "Options for sbatch, such as '-p gpu --gpus 1'");
  options.value(
      "--sbatch-merge", "OPTIONS",
      [&storage](const std::string& text) { add_sbatch_words(storage.merge_options.emplace(), text); },
      "The merge's options, if not the same");

  options.heading("");  // Hidden: only a job array's script gives these.
  options.value(
      "--slurm-task", "I/N", [&storage](const std::string& text) { storage.task = parse_shard(text); }, "");
  options.integer(
      "--slurm-submitted", 0, [&storage](int64_t time) { storage.reuse.before = time; }, "");
  options.heading("Options");
}

int print_job(const slurm::JobId& job, const Messages& messages) {
  write_output("-", job + "\n");
  return static_cast<int>(messages.exit_code());
}

}  // namespace convrig::cli
