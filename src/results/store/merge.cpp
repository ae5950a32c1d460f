#include "results/store/merge.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "results/store/contents.h"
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

// By back end, device, cache mode, kernel and problem, with the file that showed it.
using WrongResults = std::map<std::tuple<std::string, std::string, CacheMode, std::string, std::string>, std::string>;

void add_wrong_results(const Source& source, WrongResults& wrong) {
  const auto add = [&](const std::vector<Outcome>& outcomes) {
    for (const Outcome& outcome : outcomes) {
      for (const Result& result : outcome.results) {
        if (result.verdict != Verdict::wrong) continue;
        wrong.try_emplace({result.backend, result.device, result.cache, result.kernel, describe(outcome.entry.problem)},
                          source.path);
      }
    }
  };
  if (!source.printed.empty()) return add(source.printed);
  // Most stores have no failure, and need not be loaded.
  if (open_to_read(source.path).integer("SELECT count(*) FROM trials WHERE failed") > 0)
    add(load(source.path).outcomes);
}

void warn_of_replaced(WrongResults wrong, const std::string& output, Messages& messages) {
  constexpr int64_t kMostNamed = 10;
  if (wrong.empty()) return;
  WrongResults standing;
  add_wrong_results({output}, standing);
  std::erase_if(wrong, [&](const auto& one) { return standing.contains(one.first); });
  if (wrong.empty()) return;
  messages.warn(fmt::format(
      "later results replace {0}, which reports of {1} will not show. A fault may come and go, so try each again with "
      "'convrig shrink'; \"SELECT * FROM results WHERE verdict = 'wrong'\" still finds them in {1}",
      counted(std::ssize(wrong), "wrong result"), output));
  int64_t named = 0;
  for (const auto& [key, path] : wrong) {
    if (++named > kMostNamed) return messages.say(fmt::format("  and {} more", std::ssize(wrong) - kMostNamed));
    const auto& [backend, device, cache, kernel, problem] = key;
    messages.say(fmt::format("  {} {} was wrong on {} in {}", backend, kernel, problem, path));
  }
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
  WrongResults wrong;
  {
    Store store(output);
    add_wrong_results({output}, wrong);
    for (const Source& source : sources) add_wrong_results(source, wrong);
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
  warn_of_replaced(std::move(wrong), output, messages);
  for (const auto& [kind, noun] : {std::pair{kProblemKind, "problem"}, {kModelKind, "model"}}) {
    if (const int64_t unfinished = count(kind, 0); unfinished > 0) {
      messages.warn(
          fmt::format("{} planned and never run; the same command does what is missing", counted(unfinished, noun)));
    }
  }
}

}  // namespace convrig::store
