#include "results/store/store.h"

#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>

#include "results/store/schema.h"

namespace convrig::store {
namespace {

// A commit survives the end of the process at once, and a power cut from the next of these flushes on.
constexpr std::chrono::seconds kSyncInterval{2};

// A write-ahead log needs memory that all users of the file share, which machines on a network do not have.
bool is_on_local_disk(const std::string& path) {
  constexpr auto kLocalFileSystems = std::to_array<uint32_t>({
      0xEF53,      // ext2 to ext4
      0x58465342,  // xfs
      0x9123683E,  // btrfs
      0x2FC12FC1,  // zfs
      0xF2F52010,  // f2fs
      0x01021994,  // tmpfs
      0x794C7630,  // overlayfs
  });
  struct statfs status {};
  return ::statfs(path.c_str(), &status) == 0 &&
         std::count(kLocalFileSystems.begin(), kLocalFileSystems.end(), static_cast<uint32_t>(status.f_type)) > 0;
}

std::string key_of(const Problem& problem) { return to_json(to_record(problem)); }

// The entry, and what the view cannot work out for itself.
std::string fields_of(const Entry& entry) {
  Record record = to_record(entry);
  record.add("shape", describe_shape(entry.problem));
  record.add("flops", flops(entry.problem));
  record.add("bytes", bytes(entry.problem));
  return to_json(record);
}

// One trial's.
struct Rows {
  std::vector<std::string> json;
  bool failed = false;

  void add(const Result& result) {
    json.push_back(to_json(to_record(result)));
    failed = failed || (result.status != Status::ok && result.status != Status::unsupported) ||
             result.verdict == Verdict::wrong;
  }
  std::string records() const { return "[" + join(json, ",") + "]"; }
};

bool has_setting(const Setup& setup, const char* key, std::string_view value) {
  const auto found = setup.details.find(key);
  return found != setup.details.end() && found->second == value;
}

bool takes_all_kernels(const Setup& setup) {
  return !setup.details.contains("kernel") || has_setting(setup, "kernel", "all");
}

bool matched_nothing(const Setup& setup, std::span<const Result> results) {
  return !takes_all_kernels(setup) && std::ranges::none_of(results, [&](const Result& result) {
    return result.backend == setup.backend && (!result.kernel.empty() || result.status != Status::unsupported);
  });
}

// Stores hold this mark, so with another hash the same rows would be merged into them twice.
std::string mark_of(const std::vector<Outcome>& outcomes) {
  size_t hash = 0;
  for (const Outcome& outcome : outcomes) {
    for (const Result& result : outcome.results) hash += std::hash<std::string>{}(to_json(to_record(result)));
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace

int64_t now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

std::optional<std::string> find_damage(const std::string& path) {
  try {
    Connection connection = open_to_read(path);
    Query check = connection.query("PRAGMA quick_check(1)");
    if (check.next() && check.text(0) != "ok") return fmt::format("{} is damaged: {}", path, check.text(0));
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

Store::Store(const std::string& path, Reuse reuse) : connection_(open_to_write(path)), reuse_(std::move(reuse)) {
  if (!reuse_.earlier_store.empty()) earlier_.emplace(open_to_read(reuse_.earlier_store));
  // With a log, a commit waits neither for the disk nor for someone who is reading the store.
  has_log_ = is_on_local_disk(path) && connection_.try_execute("PRAGMA journal_mode = WAL");
  if (has_log_) connection_.execute("PRAGMA synchronous = NORMAL");
}

Store::~Store() {
  // At rest a store is one plain file, which can be copied, or read where nothing can be written.
  if (has_log_) connection_.try_execute("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE");
}

std::vector<int64_t> Store::plan(std::span<const Entry> entries) {
  const int64_t planned = now();
  std::vector<int64_t> numbers;
  write([&] {
    for (const Entry& entry : entries)
      numbers.push_back(subject_id(kProblemKind, key_of(entry.problem), fields_of(entry), planned));
  });
  return numbers;
}

bool Store::has(const Problem& problem, const Setup& setup) {
  return find_trial(kProblemKind, key_of(problem), setup).has_value();
}

std::optional<std::vector<Result>> Store::find(const Problem& problem, const Setup& setup) {
  const auto trial = find_trial(kProblemKind, key_of(problem), setup);
  if (!trial) return std::nullopt;
  std::vector<Result> results;
  for (const Record& row : rows_of(*trial->connection, trial->id)) results.push_back(result_from_record(row));
  if (matched_nothing(setup, results)) return results;
  note_if_narrower(key_of(problem), setup);
  make_latest(*trial, setup);
  return results;
}

void Store::put(const Entry& entry, std::span<const Setup> setups, std::span<const Result> results) {
  write([&] {
    const std::string key = key_of(entry.problem);
    int64_t subject = connection_.integer("SELECT id FROM subjects WHERE kind = ? AND key = ?", kProblemKind, key);
    if (subject == 0) subject = subject_id(kProblemKind, key, fields_of(entry), now());
    for (const Setup& setup : setups) {
      if (matched_nothing(setup, results) && has_latest(key, setup, "TRUE")) continue;
      Rows rows;
      for (const Result& result : results) {
        if (result.backend == setup.backend) rows.add(result);
      }
      if (rows.json.empty()) continue;
      note_if_narrower(key, setup);
      put_trial(subject, setup, rows.records(), rows.failed);
    }
  });
}

void Store::plan_models(std::span<const std::string> models) {
  write([&] {
    for (const std::string& model : models) subject_id(kModelKind, model, "{}", now());
  });
}

std::optional<Record> Store::find_model(const std::string& model, const Setup& setup) {
  const auto trial = find_trial(kModelKind, model, setup);
  if (!trial) return std::nullopt;
  make_latest(*trial, setup);
  return rows_of(*trial->connection, trial->id).at(0);
}

std::vector<Setup> Store::setups_of_model(const std::string& model) {
  std::vector<Setup> setups;
  for (Query row = connection_.query("SELECT s.backend, s.device, s.library FROM subjects p, latest_trials t, setups s"
                                     " WHERE p.kind = ? AND p.key = ? AND t.subject = p.id AND s.id = t.setup",
                                     kModelKind, model);
       row.next();) {
    setups.push_back({std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2))});
  }
  return setups;
}

void Store::put_model(const std::string& model, const Setup& setup, const Record& result, bool failed) {
  write([&] { put_trial(subject_id(kModelKind, model, "{}", now()), setup, "[" + to_json(result) + "]", failed); });
}

int64_t Store::merge(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::equivalent(path, connection_.path(), ignored)) return 0;
  Connection other = open_to_read(path);
  other.execute("BEGIN");  // One view of it, even while a sweep adds to it.
  int64_t taken = 0;
  write([&] {
    std::map<int64_t, int64_t> setups;
    for (Query setup = other.query("SELECT id, backend, device, library, details FROM setups"); setup.next();) {
      setups[setup.integer(0)] = setup_id(setup.text(1), setup.text(2), setup.text(3), setup.text(4));
    }
    for (Query subject = other.query("SELECT id, kind, key, fields, planned FROM subjects ORDER BY id");
         subject.next();) {
      const int64_t ours = subject_id(subject.text(1), subject.text(2), subject.text(3), subject.integer(4));
      for (Query trial =
               other.query("SELECT setup, finished, failed, records FROM trials WHERE subject = ?", subject.integer(0));
           trial.next();) {
        set_aside_if_wrong(ours, setups[trial.integer(0)], trial.integer(1), trial.text(3));
        taken += keep_later(ours, setups[trial.integer(0)], trial.integer(1), trial.integer(2) != 0, trial.text(3));
      }
    }
  });
  return taken;
}

int64_t Store::merge(const std::vector<Outcome>& outcomes, int64_t finished) {
  // Each file's rows are a setup of their own, so that they never take the place of another's.
  const std::string rows_mark = mark_of(outcomes);
  int64_t taken = 0;
  write([&] {
    for (const auto& [entry, results, number] : outcomes) {
      const int64_t subject = subject_id(kProblemKind, key_of(entry.problem), fields_of(entry), finished);
      std::map<int64_t, Rows> by_setup;
      for (const Result& result : results) {
        const Setup printed{.details = {{"cache", std::string(name(result.cache))},
                                        {"convrig", std::string(kUnknownVersion)},
                                        {"rows", rows_mark}}};
        by_setup[setup_id(result.backend, result.device, result.library, details_json(printed))].add(result);
      }
      for (const auto& [setup, rows] : by_setup)
        taken += keep_later(subject, setup, finished, rows.failed, rows.records());
    }
  });
  return taken;
}

std::optional<Store::Trial> Store::find_trial(std::string_view kind, const std::string& key, const Setup& setup) {
  const std::string& details = details_of(setup);
  for (Connection* connection : {&connection_, earlier_ ? &*earlier_ : nullptr}) {
    if (connection == nullptr) continue;
    Query trial = connection->query(
        "SELECT t.id, t.finished, t.failed FROM subjects p, setups s, trials t WHERE p.kind = ? AND p.key = ?"
        " AND s.backend = ? AND s.device = ? AND s.library = ? AND s.details = ? AND t.subject = p.id AND t.setup = "
        "s.id",
        kind, key, setup.backend, setup.device, setup.library, details);
    if (!trial.next()) continue;
    const bool is_asked_for_again = reuse_.rerun || (reuse_.retry_failed && trial.integer(2) != 0);
    if (!is_asked_for_again || trial.integer(1) >= reuse_.before) return Trial{connection, trial.integer(0)};
  }
  return std::nullopt;
}

// Else, after going back to an earlier build, `run` would print its results and `report` the other build's.
void Store::make_latest(const Trial& trial, const Setup& setup) {
  if (trial.connection->integer("SELECT count(*) FROM latest_trials WHERE id = ?", trial.id) > 0) return;
  write([&] {
    Query stored = trial.connection->query(
        "SELECT p.kind, p.key, p.fields, p.planned, t.records, t.failed FROM trials t"
        " JOIN subjects p ON p.id = t.subject WHERE t.id = ?",
        trial.id);
    stored.next();
    const std::string records(stored.text(4));
    const bool failed = stored.integer(5) != 0;
    put_trial(subject_id(stored.text(0), stored.text(1), stored.text(2), stored.integer(3)), setup, records, failed);
  });
}

// Kept, since writing them out is a good part of what a small problem costs the store.
const std::string& Store::details_of(const Setup& setup) {
  std::string& json = details_as_json_[setup.details];
  if (json.empty()) json = details_json(setup);
  return json;
}

int64_t Store::subject_id(std::string_view kind, std::string_view key, std::string_view fields, int64_t planned) {
  return connection_.integer(
      "INSERT INTO subjects (kind, key, fields, planned) VALUES (?, ?, ?, ?) ON CONFLICT (kind, key) DO UPDATE"
      " SET fields = iif(excluded.planned >= planned, excluded.fields, fields),"
      " planned = max(planned, excluded.planned) RETURNING id",
      kind, key, fields, planned);
}

int64_t Store::setup_id(std::string_view backend, std::string_view device, std::string_view library,
                        std::string_view details) {
  const int64_t known =
      connection_.integer("SELECT id FROM setups WHERE backend = ? AND device = ? AND library = ? AND details = ?",
                          backend, device, library, details);
  if (known != 0) return known;
  return connection_.integer("INSERT INTO setups (backend, device, library, details) VALUES (?, ?, ?, ?) RETURNING id",
                             backend, device, library, details);
}

void Store::put_trial(int64_t subject, const Setup& setup, std::string_view records, bool failed) {
  // Later than what it replaces, even if that came from a machine whose clock is ahead of ours.
  connection_.integer(
      "INSERT INTO trials (subject, setup, finished, failed, records) VALUES (?, ?, ?, ?, ?)"
      " ON CONFLICT (subject, setup) DO UPDATE"
      " SET finished = max(excluded.finished, finished + 1), failed = excluded.failed, records = excluded.records",
      subject, setup_id(setup.backend, setup.device, setup.library, details_of(setup)), now(), int64_t{failed},
      records);
}

bool Store::has_latest(const std::string& key, const Setup& setup, std::string_view condition) {
  const std::string sql = fmt::format(
      "SELECT count(*) FROM subjects p, latest_trials t, setups s WHERE p.kind = ? AND p.key = ? AND t.subject = p.id"
      " AND s.id = t.setup AND s.backend = ? AND s.device = ?"
      " AND json_extract(s.details, '$.cache') IS json_extract(?, '$.cache') AND {}",
      condition);
  const auto is_in = [&](Connection& connection) {
    return connection.integer(sql, kProblemKind, key, setup.backend, setup.device, details_of(setup)) > 0;
  };
  return is_in(connection_) || (earlier_ && is_in(*earlier_));
}

void Store::note_if_narrower(const std::string& key, const Setup& setup) {
  if ((!takes_all_kernels(setup) && has_latest(key, setup, "json_extract(s.details, '$.kernel') = 'all'")) ||
      (has_setting(setup, "verify", "no") && has_latest(key, setup, "json_extract(s.details, '$.verify') = 'yes'")))
    narrowed_.insert(key);
}

// Takes a trial that is about to be merged. Of it and the one in its place, the earlier is kept under a setup of its
// own if it has a wrong kernel that the later lacks: a fault that comes and goes may never be seen again.
void Store::set_aside_if_wrong(int64_t subject, int64_t setup, int64_t finished, std::string_view records) {
  std::pair<int64_t, std::string> earlier{finished, records};
  std::pair<int64_t, std::string> later;
  for (Query held =
           connection_.query("SELECT finished, records FROM trials WHERE subject = ? AND setup = ?", subject, setup);
       held.next();) {
    later = {held.integer(0), std::string(held.text(1))};
  }
  if (later.second.empty() || later.first == earlier.first) return;
  if (later.first < earlier.first) std::swap(earlier, later);
  const int64_t erased = connection_.integer(
      "SELECT count(*) FROM (SELECT json_extract(value, '$.kernel') FROM json_each(?)"
      " WHERE json_extract(value, '$.verdict') = 'wrong' EXCEPT SELECT json_extract(value, '$.kernel') FROM "
      "json_each(?)"
      " WHERE json_extract(value, '$.verdict') = 'wrong')",
      earlier.second, later.second);
  if (erased == 0) return;
  const int64_t aside = connection_.integer(
      "INSERT INTO setups (backend, device, library, details)"
      " SELECT backend, device, library, json_set(details, '$.replaced', 'yes') FROM setups WHERE id = ?"
      " ON CONFLICT DO UPDATE SET id = id RETURNING id",
      setup);
  keep_later(subject, aside, earlier.first, true, earlier.second);
}

int64_t Store::keep_later(int64_t subject, int64_t setup, int64_t finished, bool failed, std::string_view records) {
  return connection_.integer(
      "INSERT INTO trials (subject, setup, finished, failed, records) VALUES (?, ?, ?, ?, ?)"
      " ON CONFLICT (subject, setup) DO UPDATE"
      " SET finished = excluded.finished, failed = excluded.failed, records = excluded.records"
      " WHERE excluded.finished > finished RETURNING 1",
      subject, setup, finished, int64_t{failed}, records);
}

void Store::write(const std::function<void()>& body) {
  connection_.transaction(body);
  if (std::chrono::steady_clock::now() - synced_ >= kSyncInterval) flush();
}

void Store::flush() {
  if (has_log_) connection_.execute("PRAGMA wal_checkpoint(PASSIVE)");
  synced_ = std::chrono::steady_clock::now();
}

}  // namespace convrig::store
