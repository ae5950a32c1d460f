#include "results/store/contents.h"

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

std::string detail_of(const Setup& setup, const std::string& key) {
  const auto found = setup.details.find(key);
  return found != setup.details.end() ? found->second : "";
}

// Without what only chooses which kernels are tried and how well they are checked.
std::map<std::string, std::string> build_of(const Setup& setup) {
  std::map<std::string, std::string> details = setup.details;
  for (const char* key : {"kernel", "verify", "exhaustive", "workers_on_device", "rows"}) details.erase(key);
  return details;
}

bool is_same_library(const Setup& a, const Setup& b) {
  return a.backend == b.backend && a.device == b.device && a.library == b.library;
}

bool is_printed(const Setup& setup) { return detail_of(setup, "convrig") == kUnknownVersion; }

// Printed rows don't tell their build. They are taken for the same, unless every kernel has been checked since.
bool may_be_same_build(const Setup& earlier, const Setup& now) {
  if (!is_same_library(earlier, now) || detail_of(earlier, "cache") != detail_of(now, "cache")) return false;
  if (!is_printed(earlier) && !is_printed(now)) return build_of(earlier) == build_of(now);
  return detail_of(now, "kernel") != "all" || detail_of(now, "verify") != "yes";
}

// What later trials have found out about a kernel, and so how much of an earlier one no longer counts.
enum class CheckLevel { none, ran, checked, checked_exhaustively };

CheckLevel check_level_of(const Result& result, const Setup& setup) {
  if (result.verdict == Verdict::unchecked) return CheckLevel::ran;
  return detail_of(setup, "exhaustive") == "yes" ? CheckLevel::checked_exhaustively : CheckLevel::checked;
}

// A crash may have come from checking, so only a checked run puts it right.
CheckLevel check_level_against(const Result& result, const Setup& setup) {
  return broke_down(result) && detail_of(setup, "verify") != "no" ? CheckLevel::checked : check_level_of(result, setup);
}

void restore_failures(Connection& connection, std::map<int64_t, Setup>& setups, int64_t subject, int64_t latest,
                      std::vector<Result>& results) {
  const Setup& now = setups[latest];
  const Setup* build = &now;  // The latest that is known.
  // A failure before any kernel was named is over once some are.
  std::map<std::string, CheckLevel> later{
      {"", detail_of(now, "verify") == "no" ? CheckLevel::ran : CheckLevel::checked}};
  for (const Result& result : results) {
    if (result.backend == now.backend) later[result.kernel] = check_level_of(result, now);
  }
  for (Query trial = connection.query(
           "SELECT id, setup FROM trials WHERE subject = ? AND setup != ? ORDER BY finished DESC", subject, latest);
       trial.next();) {
    const Setup& earlier = setups[trial.integer(1)];
    if (!may_be_same_build(earlier, *build)) continue;
    if (is_printed(*build)) build = &earlier;
    for (const Record& row : rows_of(connection, trial.integer(0))) {
      Result result = result_from_record(row);
      CheckLevel& since = later[result.kernel];
      const bool stands = is_faulty(result) && check_level_against(result, earlier) > since;
      since = std::max(since, check_level_of(result, earlier));
      const auto is_its = [&](const Result& other) {
        return other.backend == now.backend && other.kernel == result.kernel;
      };
      const auto shown = std::find_if(results.begin(), results.end(), is_its);
      // A later failure says as much, unless only the earlier one is a wrong result.
      if (!stands || (shown != results.end() && is_faulty(*shown) &&
                      (shown->verdict == Verdict::wrong || result.verdict != Verdict::wrong)))
        continue;
      std::erase_if(results, is_its);
      results.push_back(std::move(result));
    }
  }
}

void note_differences(const Setup& a, const Setup& b, std::set<std::string>& keys) {
  auto ours = build_of(a);
  auto theirs = build_of(b);
  if (is_printed(a) || is_printed(b) || !is_same_library(a, b) || ours["cache"] != theirs["cache"]) return;
  for (const auto& [key, value] : ours) {
    if (theirs[key] != value) keys.insert(key);
  }
}

Contents contents_of(Connection& connection, const std::function<void(Outcome)>& take) {
  Contents contents;
  std::map<int64_t, Setup> setups = all_setups(connection);
  std::set<int64_t> used_setups;
  std::optional<Outcome> outcome;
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
    if (!outcome || outcome->number != trial.integer(2)) {
      if (outcome) take(*std::move(outcome));
      outcome = Outcome{entry_from_record(record_from_json(trial.text(5))), {}, trial.integer(2)};
    }
    for (const Record& row : rows) outcome->results.push_back(result_from_record(row));
    restore_failures(connection, setups, trial.integer(2), trial.integer(1), outcome->results);
    used_setups.insert(trial.integer(1));
  }
  if (outcome) take(*std::move(outcome));
  for (const int64_t a : used_setups) {
    for (const int64_t b : used_setups) note_differences(setups[a], setups[b], contents.mixed_conditions);
  }
  const auto count_unfinished = [&](std::string_view kind) {
    return connection.integer("SELECT count(*) FROM subjects WHERE kind = ? AND id NOT IN (SELECT subject FROM trials)",
                              kind);
  };
  contents.unfinished = count_unfinished(kProblemKind);
  contents.unfinished_models = count_unfinished(kModelKind);
  return contents;
}

}  // namespace

Contents load(const std::string& path) {
  std::vector<Outcome> outcomes;
  Contents contents = load(path, [&](Outcome outcome) { outcomes.push_back(std::move(outcome)); });
  contents.outcomes = std::move(outcomes);
  return contents;
}

Contents load(const std::string& path, const std::function<void(Outcome)>& take) {
  Connection connection = open_to_read(path);
  connection.execute("BEGIN");
  try {
    return contents_of(connection, take);
  } catch (const Refusal& refusal) {
    throw Error("{} holds a damaged record: {}", path, refusal.what());
  }
}

}  // namespace convrig::store
