#include "results/store/merge.h"

#include <algorithm>
#include <filesystem>

#include "results/store/schema.h"
#include "results/store/store.h"
#include "support/output_file.h"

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

struct Source {
  std::string path;
  std::vector<Outcome> printed;  // Empty for a store.
};

std::vector<Source> readable_sources(const std::vector<std::string>& inputs, const RowReader& read_rows,
                                     Messages& messages) {
  std::vector<Source> sources;
  for (const std::string& input : inputs) {
    const std::vector<std::string> named = stores_named_by(input);
    if (named.empty()) messages.left_out(input, "the folder has no .db file");
    for (const std::string& path : named) {
      std::optional<std::string> damage = find_damage(path);
      Source source{path};
      try {
        if (damage && !is_sqlite_file(path)) source.printed = read_rows(path);
      } catch (const Error& error) {
        damage = error.what();
      }
      if (damage && source.printed.empty()) {
        messages.left_out("an input", *damage);
      } else {
        sources.push_back(std::move(source));
      }
    }
  }
  return sources;
}

// Rows have no time of their own, and the file's makes a second merge of it change nothing.
int64_t time_of(const std::string& path) {
  const auto written = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(path));
  return std::chrono::duration_cast<std::chrono::microseconds>(written.time_since_epoch()).count();
}

}  // namespace

void merge_stores(const std::vector<std::string>& inputs, const std::string& output, const RowReader& read_rows,
                  Messages& messages) {
  const std::vector<Source> sources = readable_sources(inputs, read_rows, messages);
  if (sources.empty()) throw Error("there are no results to merge");
  int64_t taken = 0;
  {
    Store store(output);
    for (const auto& [path, printed] : sources)
      taken += printed.empty() ? store.merge(path) : store.merge(printed, time_of(path));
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
                           counted(std::ssize(sources), "file"), output, join(held, " and ")));
  for (const auto& [kind, noun] : {std::pair{kProblemKind, "problem"}, {kModelKind, "model"}}) {
    if (const int64_t unfinished = count(kind, 0); unfinished > 0) {
      messages.warn(
          fmt::format("{} planned and never run; the same command does what is missing", counted(unfinished, noun)));
    }
  }
}

}  // namespace convrig::store
