#include "store/contents.h"

#include <algorithm>

namespace convrig::store {
namespace {

std::map<int64_t, Setup> all_setups(Connection& connection) {
  std::map<int64_t, Setup> setups;
  for (Query row = connection.query("SELECT id, backend, device, library, details FROM setups"); row.next();) {
    Setup& setup = setups[row.integer(0)];
    setup = {std::string(row.text(1)), std::string(row.text(2)), std::string(row.text(3))};
    const Record details = record_from_json(row.text(4));
    for (const auto& [key, value] : details.fields()) setup.details[key] = to_text(value);
  }
  return setups;
}

// Without the settings that only choose which kernels are tried and how well they are checked.
std::map<std::string, std::string> build_of(const Setup& setup) {
  std::map<std::string, std::string> details = setup.details;
  for (const char* key : {"kernel", "verify", "exhaustive", "workers_on_device"}) details.erase(key);
  return details;
}

bool is_same_library(const Setup& a, const Setup& b) {
  return a.backend == b.backend && a.device == b.device && a.library == b.library;
}

void restore_wrong_results(Connection& connection, std::map<int64_t, Setup>& setups, int64_t subject, int64_t latest,
                           std::vector<Result>& results) {
  const Setup& now = setups[latest];
  std::set<std::string> checked;
  for (const Result& result : results) {
    if (result.backend == now.backend && result.verdict != Verdict::unchecked) checked.insert(result.kernel);
  }
  for (Query trial = connection.query(
           "SELECT id, setup FROM trials WHERE subject = ? AND setup != ? ORDER BY finished DESC", subject, latest);
       trial.next();) {
    const Setup& earlier = setups[trial.integer(1)];
    if (!is_same_library(earlier, now) || build_of(earlier) != build_of(now)) continue;
    for (const Record& row : rows_of(connection, trial.integer(0))) {
      Result result = result_from_record(row);
      if (result.verdict == Verdict::unchecked || !checked.insert(result.kernel).second) continue;
      if (result.verdict != Verdict::wrong) continue;
      std::erase_if(results,
                    [&](const Result& other) { return other.backend == now.backend && other.kernel == result.kernel; });
      results.push_back(std::move(result));
    }
  }
}

void note_differences(const Setup& a, const Setup& b, std::set<std::string>& keys) {
  auto ours = build_of(a);
  auto theirs = build_of(b);
  const bool are_known = ours["convrig"] != kUnknownVersion && theirs["convrig"] != kUnknownVersion;
  if (!are_known || !is_same_library(a, b) || ours["cache"] != theirs["cache"]) return;
  for (const auto& [key, value] : ours) {
    if (theirs[key] != value) keys.insert(key);
  }
}

Contents contents_of(Connection& connection) {
  Contents contents;
  std::map<int64_t, Setup> setups = all_setups(connection);
  std::set<int64_t> used_setups;
  int64_t last_subject = 0;
  contents.superseded = connection.integer("SELECT count(*) FROM trials");
  for (Query trial = connection.query("SELECT t.id, t.setup, p.id, p.kind, p.key, p.fields FROM latest_trials t"
                                      " JOIN subjects p ON p.id = t.subject ORDER BY t.subject, t.setup");
       trial.next(); --contents.superseded) {
    const std::vector<Record> rows = rows_of(connection, trial.integer(0));
    if (trial.text(3) == kModelKind) {
      for (const Record& row : rows)
        contents.models.push_back({std::string(trial.text(4)), setups[trial.integer(1)], row});
      continue;
    }
    if (std::exchange(last_subject, trial.integer(2)) != trial.integer(2)) {
      contents.outcomes.push_back({entry_from_record(record_from_json(trial.text(5)))});
    }
    for (const Record& row : rows) contents.outcomes.back().results.push_back(result_from_record(row));
    restore_wrong_results(connection, setups, trial.integer(2), trial.integer(1), contents.outcomes.back().results);
    used_setups.insert(trial.integer(1));
  }
  for (const int64_t a : used_setups) {
    for (const int64_t b : used_setups) note_differences(setups[a], setups[b], contents.mixed_conditions);
  }
  contents.unfinished =
      connection.integer("SELECT count(*) FROM subjects WHERE id NOT IN (SELECT subject FROM trials)");
  return contents;
}

}  // namespace

Contents load(const std::string& path) {
  Connection connection = open_to_read(path);
  connection.execute("BEGIN");
  try {
    return contents_of(connection);
  } catch (const Refusal& refusal) {
    throw Error("{} holds a damaged record: {}", path, refusal.what());
  }
}

}  // namespace convrig::store
