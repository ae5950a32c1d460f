#include "cli/store_options.h"

#include <fstream>

#include "support/output_file.h"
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
  words.at(0) = process::own_executable();
  return words;
}

}  // namespace

void StoreOptions::declare(Options& options) {
  options.heading("Keeping results");
  const auto take_path = [this](const std::string& path) {
    if (path.empty()) throw Error("--db needs the name of a file");
    path_ = path;
  };
  options.value("--db", "FILE", take_path, "Keep results in this store, and do only what it lacks");
  options.flag("--retry-failed", reuse_.retry_failed, "Also do again what crashed, timed out, failed or was wrong");
  options.flag("--rerun", reuse_.rerun, "Do everything again");
  declare_slurm(options);
}

void StoreOptions::declare_slurm(Options& options) {
  options.heading("On a cluster");
  options.value(
      "--slurm", "N", [this](const std::string& text) { array_ = slurm::parse_array_size(text); },
      "Submit the work as N Slurm tasks; N%M runs M at a time");
  options.each(
      "--sbatch", "OPTIONS", [this](const std::string& text) { add_sbatch_words(task_options_, text); },
      "Options for sbatch, such as '-p gpu --gpus 1'");
  options.value(
      "--sbatch-merge", "OPTIONS",
      [this](const std::string& text) { add_sbatch_words(merge_options_.emplace(), text); },
      "The merge's options, if not the same");

  options.heading("");  // Hidden: only a job array's script gives these.
  options.value(
      "--slurm-task", "I/N", [this](const std::string& text) { task_ = parse_shard(text); }, "");
  options.integer(
      "--slurm-submitted", 0, [this](int64_t time) { reuse_.before = time; }, "");
  options.heading("Options");
}

int StoreOptions::submit(Messages& messages, const std::string& folder_without_db,
                         const std::function<void()>& prepare) const {
  if (path_.empty() && folder_without_db.empty()) throw Error("--slurm needs --db FILE, to hold the tasks' results");
  const std::string last_job = slurm::submit({.command = own_command_line(),
                                              .size = *array_,
                                              .task_options = task_options_,
                                              .merge_options = merge_options_.value_or(task_options_),
                                              .store = path_,
                                              .folder = path_.empty() ? folder_without_db : slurm::folder_of(path_),
                                              .prepare = prepare},
                                             messages);
  write_output("-", last_job + "\n");
  return static_cast<int>(messages.exit_code());
}

std::unique_ptr<store::Store> StoreOptions::open() const {
  if (!array_ && (merge_options_ || !task_options_.empty())) throw Error("sbatch options need --slurm N");
  if (path_.empty() && (reuse_.rerun || reuse_.retry_failed)) throw Error("--rerun and --retry-failed need --db FILE");
  if (path_.empty()) return nullptr;
  if (!task_) return std::make_unique<store::Store>(path_, reuse_);
  store::Reuse reuse = reuse_;
  reuse.earlier_store = path_;
  return std::make_unique<store::Store>(slurm::task_store(path_, *task_), reuse);
}

}  // namespace convrig::cli
