#include "harness/slurm/job_array.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "harness/slurm/slurm.h"
#include "results/store/store.h"
#include "support/output_file.h"
#include "support/process/child.h"
#include "support/process/shell_words.h"

namespace convrig::slurm {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void refuse_conflicts(const JobArray& array) {
  const auto end = std::find(array.command.begin(), array.command.end(), "--");
  const auto is_shard = [](const std::string& word) { return word == "--shard" || word.starts_with("--shard="); };
  if (std::any_of(array.command.begin(), end, is_shard)) throw Error("--slurm makes the shards itself; drop --shard");
  for (const std::string& option : array.task_options) {
    if (option.starts_with("-a") || option.starts_with("--array")) {
      throw Error("--slurm sets sbatch's --array itself; --slurm N%M runs M of N tasks at a time");
    }
  }
  if (contains(fs::absolute(array.folder).string(), "\\")) {
    throw Error("Slurm cannot write logs to {}, which has a backslash in its path", array.folder);
  }
}

// Held while submitting, so that two people cannot both find the folder free.
process::Descriptor claim_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) throw Error("cannot make {}: {}", folder, error.message());
  process::Descriptor lock(::open((folder + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (::flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("another convrig is submitting to {}", folder);
  }
  Words queued;
  std::ifstream jobs(folder + "/jobs");
  for (JobId job; std::getline(jobs, job);) {
    if (is_queued(job)) queued.push_back(job_number(job));
  }
  if (!queued.empty()) {
    throw Error("{} is in use by jobs that are still queued; wait for them, or run: scancel {}", folder,
                join(queued, " "));
  }
  return lock;
}

// What earlier tasks stored counts even if their merge was cancelled, and whatever their number was.
void take_in_task_stores(const JobArray& array, Messages& messages) {
  constexpr const char* kStoreFiles[] = {"", "-journal", "-wal", "-shm"};
  std::vector<std::string> paths;
  for (const auto& file : fs::directory_iterator(array.folder)) {
    if (file.path().extension() == ".db") paths.push_back(file.path().string());
  }
  store::Store store(array.store);
  for (const std::string& path : paths) {
    if (const auto damage = store::find_damage(path)) {
      messages.warn(fmt::format("{}; it is set aside, and its problems are run again", *damage));
      std::error_code absent;
      for (const char* suffix : kStoreFiles) fs::rename(path + suffix, path + ".damaged" + suffix, absent);
    } else {
      store.merge(path);
      store.flush();
      for (const char* suffix : kStoreFiles) fs::remove(path + suffix);
    }
  }
}

std::string script_for(const std::string& line) {
  return fmt::format("#!/bin/sh\ncd {} || exit 2\nexec {}\n", process::shell_line({fs::current_path().string()}), line);
}

std::string task_script(const JobArray& array) {
  const auto dashes = std::find(array.command.begin(), array.command.end(), "--");
  std::string line = process::shell_line({array.command.begin(), dashes});
  line +=
      fmt::format(R"( --shard "$SLURM_ARRAY_TASK_ID/{0}" --slurm-task "$SLURM_ARRAY_TASK_ID/{0}")", array.size.tasks);
  line += fmt::format(" --slurm-submitted {}", store::now());
  if (dashes != array.command.end()) line += " " + process::shell_line({dashes, array.command.end()});
  return script_for(line);
}

// The site's options may replace our preferences, and not what the array depends on.
JobId submit_part(const JobArray& array, const std::string& part, const std::string& script, const std::string& log,
                  const Words& site, const std::string& essential) {
  const fs::path folder = fs::absolute(array.folder);
  const std::string path = folder / (part + ".sh");
  write_output(path, script);
  const std::string logs = replaced(folder.native(), "%", "%%");
  Words options{"--job-name=convrig-" + part, "--requeue", "--open-mode=append", "--output=" + logs + "/" + log};
  options.insert(options.end(), site.begin(), site.end());
  options.push_back(essential);
  return submit_script(path, options);
}

}  // namespace

ArraySize parse_array_size(std::string_view text) {
  const auto parts = split(text, '%');
  const auto tasks = to_integer(parts.front());
  const auto at_once = to_integer(parts.back());
  if (parts.size() > 2 || !tasks || !at_once || *tasks < 1 || *at_once < 1) {
    throw Error("--slurm is {}; expected a number of tasks, or N%M to run M of N at a time", in_quotes(text));
  }
  return {*tasks, parts.size() == 2 ? at_once : std::nullopt};
}

std::string folder_of(const std::string& store) { return store + ".slurm"; }

std::string task_store(const std::string& store, const Shard& task) {
  return fmt::format("{}/task-{}-of-{}.db", folder_of(store), task.index, task.total);
}

std::string submit(const JobArray& array, Messages& messages) {
  refuse_conflicts(array);
  require_slurm();
  const process::Descriptor lock = claim_folder(array.folder);
  if (!array.store.empty()) take_in_task_stores(array, messages);
  if (array.prepare) array.prepare();

  const std::string limit = array.size.at_once ? fmt::format("%{}", *array.size.at_once) : "";
  const JobId tasks = submit_part(array, "task", task_script(array), "task-%a.log", array.task_options,
                                  fmt::format("--array=1-{}{}", array.size.tasks, limit));
  write_output(array.folder + "/jobs", tasks + "\n");
  messages.say(fmt::format("submitted job {}: {}, with logs in {}", job_number(tasks),
                           counted(array.size.tasks, "task"), array.folder));
  if (array.store.empty()) return job_number(tasks);

  const std::string line = process::shell_line(
      {array.command.front(), "merge", fs::absolute(array.folder).string(), "-o", fs::absolute(array.store).string()});
  JobId merge;
  try {
    merge = submit_part(array, "merge", script_for(line), "merge.log", array.merge_options,
                        "--dependency=afterany:" + job_number(tasks));
  } catch (const Error& error) {
    throw Error("{}. The tasks are queued, but their merge is not: when they have ended, run: {}", error.what(), line);
  }
  write_output(array.folder + "/jobs", tasks + "\n" + merge + "\n");
  messages.say(fmt::format("submitted job {}: their merge into {}", job_number(merge), array.store));
  return job_number(merge);
}

}  // namespace convrig::slurm
