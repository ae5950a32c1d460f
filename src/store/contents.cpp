#include "store/contents.h"

#include <set>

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
    used_setups.insert(trial.integer(1));
  }
  for (const int64_t id : used_setups) contents.setups.push_back(setups[id]);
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
