#include "results/store/schema.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/io/json_text.h"
#include "support/output_file.h"

namespace convrig::store {
namespace {

constexpr int64_t kApplicationId = 0x43'52'49'47;  // "CRIG"
constexpr size_t kHeaderBytes = 100;
constexpr size_t kVersionOffset = 60;
constexpr size_t kApplicationIdOffset = 68;

// Times are microseconds since 1970. A trial's rows are one JSON array, so that no trial can be stored in part.
constexpr const char* kTables = R"(
CREATE TABLE setups (
  id INTEGER PRIMARY KEY, backend TEXT NOT NULL, device TEXT NOT NULL, library TEXT NOT NULL, details TEXT NOT NULL,
  UNIQUE (backend, device, library, details));
CREATE TABLE subjects (
  id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, fields TEXT NOT NULL, planned INTEGER NOT NULL,
  UNIQUE (kind, key));
CREATE TABLE trials (
  id INTEGER PRIMARY KEY, subject INTEGER NOT NULL REFERENCES subjects, setup INTEGER NOT NULL REFERENCES setups,
  finished INTEGER NOT NULL, failed INTEGER NOT NULL, records TEXT NOT NULL,
  UNIQUE (subject, setup));
CREATE VIEW latest_trials AS
  SELECT t.id, t.subject, t.setup FROM trials t JOIN setups s ON s.id = t.setup
  WHERE NOT EXISTS (
    SELECT 1 FROM trials u JOIN setups v ON v.id = u.setup
    WHERE u.subject = t.subject AND v.backend = s.backend AND v.device = s.device
      AND json_extract(v.details, '$.cache') IS json_extract(s.details, '$.cache')
      AND (u.finished, v.library, v.details) > (t.finished, s.library, s.details));
)";

std::string view_column(std::string_view key) {
  if (key == "tflops") return "json_extract(p.fields, '$.flops') / 1e6 / json_extract(r.value, '$.time_us') AS tflops";
  if (key == "gbps") return "json_extract(p.fields, '$.bytes') / 1e3 / json_extract(r.value, '$.time_us') AS gbps";
  return fmt::format("json_extract(r.value, '$.{0}') AS \"{0}\"", key);
}

std::string view_of(std::string_view view, std::string_view kind, std::string_view columns) {
  return fmt::format(R"(
CREATE VIEW {} AS SELECT
  {},
  s.details, strftime('%Y-%m-%dT%H:%M:%fZ', t.finished / 1e6, 'unixepoch') AS finished,
  EXISTS (SELECT 1 FROM latest_trials l WHERE l.id = t.id) AS latest, r.value AS record
  FROM subjects p JOIN trials t ON t.subject = p.id JOIN setups s ON s.id = t.setup, json_each(t.records) r
  WHERE p.kind = '{}';
)",
                     view, columns, kind);
}

std::string public_views() {
  std::vector<std::string> columns{"p.id AS problem", "json_extract(p.fields, '$.shape') AS shape"};
  const auto add_problem_columns = [&](const auto& keys) {
    for (const auto key : keys) columns.push_back(fmt::format("json_extract(p.fields, '$.{0}') AS \"{0}\"", key));
  };
  add_problem_columns(kProblemKeys);
  add_problem_columns(kExtraKeys);
  for (const std::string_view key : kResultKeys) columns.push_back(view_column(key));
  return view_of("results", kProblemKind, join(columns, ",\n  ")) +
         view_of("model_results", kModelKind, "p.key AS model, s.backend, s.device, s.library");
}

// What lets an empty file be read as a store with nothing in it.
std::string temporary_tables() {
  std::string script = "PRAGMA temp_store = MEMORY;";
  for (const std::string_view line : split(kTables, '\n')) {
    script += line.starts_with("CREATE ") ? fmt::format("CREATE TEMP{}\n", line.substr(6)) : fmt::format("{}\n", line);
  }
  return script;
}

std::string header_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string header(kHeaderBytes, '\0');
  file.read(header.data(), kHeaderBytes);
  header.resize(static_cast<size_t>(file.gcount()));
  return header;
}

int64_t big_endian_at(std::string_view header, size_t offset) {
  int64_t value = 0;
  for (const char byte : header.substr(offset, 4)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

void check_identity(const std::string& path, int64_t application, int64_t version) {
  if (application != kApplicationId || version < 1) throw Error("{} is an SQLite file, but not a convrig store", path);
  if (version > kSchemaVersion) {
    throw Error("{} is a store of version {}, and this convrig knows only up to {}; use a newer convrig", path, version,
                kSchemaVersion);
  }
}

// Done on the bytes, since merely opening a database can make SQLite write to it.
void check_header(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) throw Error("{} is not a file, so it cannot be a store", path);
  if (!std::ifstream(path)) throw Error("cannot read {}: {}", path, std::strerror(errno));
  const std::string header = header_of(path);
  if (header.empty()) return;
  if (header.size() < kHeaderBytes || !is_sqlite_file(path))
    throw Error("{} is not a convrig store; 'convrig run SOURCE --db NEW.db' makes one", path);
  check_identity(path, big_endian_at(header, kApplicationIdOffset), big_endian_at(header, kVersionOffset));
}

// False if it is empty, as it is when its first writer was killed before the first commit.
bool has_schema(Connection& connection) {
  if (connection.integer("SELECT count(*) FROM sqlite_master") == 0) return false;
  check_identity(connection.path(), connection.integer("PRAGMA application_id"),
                 connection.integer("PRAGMA user_version"));
  return true;
}

}  // namespace

bool is_store(const std::string& path) {
  const std::string header = is_sqlite_file(path) ? header_of(path) : "";
  return header.size() == kHeaderBytes && big_endian_at(header, kApplicationIdOffset) == kApplicationId;
}

Connection open_to_write(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || path == "-") throw Error("a store must be a file, not {}", in_quotes(path));
  if (std::filesystem::exists(path, ignored)) {
    check_header(path);
  } else if (const std::string lower = to_lower(path); lower.ends_with(".csv") || lower.ends_with(".jsonl")) {
    throw Error("{} would be an SQLite file; call it NAME.db, and 'convrig report NAME.db -o {}' writes rows", path,
                path);
  }
  Connection connection(path, true);
  connection.transaction([&] {
    if (has_schema(connection)) return;
    connection.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};{}{}", kApplicationId,
                                   kSchemaVersion, kTables, public_views()));
  });
  return connection;
}

Connection open_to_read(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) throw Error("cannot read {}: {}", path, std::strerror(ENOENT));
  check_header(path);
  Connection connection(path, false);
  // A full disk has no room for the index of a write-ahead log. A sole user of the file may keep that in memory.
  if (!connection.try_execute("SELECT count(*) FROM sqlite_master")) {
    Connection alone(path, false);
    alone.execute("PRAGMA locking_mode = EXCLUSIVE");
    std::swap(connection, alone);
  }
  if (!has_schema(connection)) connection.execute(temporary_tables());
  connection.execute("PRAGMA query_only = ON");
  return connection;
}

std::string details_json(const Setup& setup) {
  std::map<std::string, std::string> details = setup.details;
  details.try_emplace("convrig", CONVRIG_VERSION);
  Record record;
  for (const auto& [key, value] : details) record.add(key, value);
  return to_json(record);
}

std::vector<Record> rows_of(Connection& connection, int64_t trial) {
  std::vector<Record> rows;
  for (Query query = connection.query("SELECT records FROM trials WHERE id = ?", trial); query.next();) {
    for (const std::string_view row : json::items(query.text(0))) rows.push_back(record_from_json(row));
  }
  return rows;
}

}  // namespace convrig::store
