#include "results/store/sqlite.h"

#include <sqlite3.h>

#include <cstring>

#include "support/error.h"

namespace convrig::store {
namespace {

// Long enough for another process to finish merging a large store into this one.
constexpr int kLockWaitMs = 120'000;

}  // namespace

Query::Query(const Connection& connection, sqlite3_stmt* statement)
    : connection_(connection), statement_(statement, sqlite3_reset) {}

bool Query::next() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) connection_.fail();
  return status == SQLITE_ROW;
}

int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Query::text(int column) const {
  const auto* characters = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  if (characters == nullptr) return {};
  return {characters, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Query::bind(int position, int64_t value) {
  if (sqlite3_bind_int64(statement_.get(), position, value) != SQLITE_OK) connection_.fail();
}

void Query::bind(int position, std::string_view value) {
  const char* characters = value.empty() ? "" : value.data();
  if (sqlite3_bind_text64(statement_.get(), position, characters, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8) !=
      SQLITE_OK) {
    connection_.fail();
  }
}

Connection::Connection(std::string path, bool create) : path_(std::move(path)), handle_(nullptr, sqlite3_close_v2) {
  // With a folder in front, SQLite cannot take a name such as ":memory:" or "file:x" for anything but a file.
  const std::string plain = path_.starts_with('/') ? path_ : "./" + path_;
  sqlite3* handle = nullptr;
  // Readers too ask for write access, to recover from a writer that was killed. SQLite does without if it must.
  const int status =
      sqlite3_open_v2(plain.c_str(), &handle, SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_timeout(handle, kLockWaitMs);
}

void Connection::execute(const std::string& script) {
  if (!try_execute(script.c_str())) fail();
}

bool Connection::try_execute(const char* script) noexcept {
  return sqlite3_exec(handle_.get(), script, nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Connection::transaction(const std::function<void()>& body) {
  integer("BEGIN IMMEDIATE");
  try {
    body();
    integer("COMMIT");
  } catch (...) {
    try_execute("ROLLBACK");
    throw;
  }
}

void Connection::fail() const {
  const int status = sqlite3_errcode(handle_.get());
  const int cause = sqlite3_system_errno(handle_.get());
  const bool system_has_cause = (status == SQLITE_IOERR || status == SQLITE_CANTOPEN) && cause != 0;
  throw Error("{}: {}{}", path_, sqlite3_errmsg(handle_.get()),
              system_has_cause ? fmt::format(" ({})", std::strerror(cause)) : "");
}

sqlite3_stmt* Connection::prepared(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr) != SQLITE_OK) {
    fail();
  }
  statements_.try_emplace(std::string(sql), statement, sqlite3_finalize);
  return statement;
}

}  // namespace convrig::store
