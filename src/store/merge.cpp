#include "store/merge.h"

#include <algorithm>
#include <filesystem>

#include "store/schema.h"
#include "store/store.h"

namespace convrig::store {
namespace {

std::vector<std::string> stores_named_by(const std::string& input) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(input, ignored)) return {input};
  std::vector<std::string> paths;
  for (const auto& file : std::filesystem::directory_iterator(input)) {
    if (file.path().extension() == ".db") paths.push_back(file.path().string());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

void merge_stores(const std::vector<std::string>& inputs, const std::string& output, Messages& messages) {
  std::vector<std::string> paths;
  for (const std::string& input : inputs) {
    const std::vector<std::string> named = stores_named_by(input);
    if (named.empty()) messages.left_out(input, "the folder has no .db file");
    for (const std::string& path : named) {
      if (const auto damage = find_damage(path)) {
        messages.left_out("a store", *damage);
      } else {
        paths.push_back(path);
      }
    }
  }
  if (paths.empty()) throw Error("there is no store to merge");

  int64_t taken = 0;
  {
    Store store(output);
    for (const std::string& path : paths) taken += store.merge(path);
  }
  Connection merged = open_to_read(output);
  const auto count = [&](std::string_view kind, int64_t finished) {
    return merged.integer("SELECT count(*) FROM subjects WHERE kind = ? AND (id IN (SELECT subject FROM trials)) = ?",
                          kind, finished);
  };
  const int64_t problems = count(kProblemKind, 1);
  const int64_t models = count(kModelKind, 1);
  std::vector<std::string> held;
  if (problems > 0 || models == 0) held.push_back(counted(problems, "problem"));
  if (models > 0) held.push_back(counted(models, "model"));
  messages.say(fmt::format("took {} from {}; {} holds {}", counted(taken, "new result"),
                           counted(std::ssize(paths), "store"), output, join(held, " and ")));
  if (const int64_t unfinished = count(kProblemKind, 0); unfinished > 0) {
    messages.warn(fmt::format("{} planned and never run; the same run command does what is missing",
                              counted(unfinished, "problem")));
  }
}

}  // namespace convrig::store
