#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace convrig::store {

class Connection;

/// A statement with its parameters bound. It holds its read lock until it goes.
class Query {
 public:
  Query(const Connection& connection, sqlite3_stmt* statement);

  /// Moves to the next row, if there is one.
  bool next();
  int64_t integer(int column) const;
  /// Valid until the next row.
  std::string_view text(int column) const;

 private:
  friend class Connection;
  void bind(int position, int64_t value);
  void bind(int position, std::string_view value);

  const Connection& connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// One SQLite file. Every failure is an Error that names the file.
class Connection {
 public:
  Connection(std::string path, bool create);

  const std::string& path() const { return path_; }
  /// Statements without parameters.
  void execute(const std::string& script);
  bool try_execute(const char* script) noexcept;
  /// The statement is prepared once and kept, so only one Query of each text may exist at a time.
  template <typename... Values>
  Query query(std::string_view sql, const Values&... values) {
    Query bound(*this, prepared(sql));
    [[maybe_unused]] int position = 0;
    (bound.bind(++position, values), ...);
    return bound;
  }
  /// Runs a statement to its end, and gives the first column of its first row, or 0.
  template <typename... Values>
  int64_t integer(std::string_view sql, const Values&... values) {
    Query bound = query(sql, values...);
    if (!bound.next()) return 0;
    const int64_t first = bound.integer(0);
    while (bound.next()) {
    }
    return first;
  }
  /// All of the body's writes happen, or none.
  void transaction(const std::function<void()>& body);

  [[noreturn]] void fail() const;

 private:
  sqlite3_stmt* prepared(std::string_view sql);

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>, std::less<>> statements_;
};

}  // namespace convrig::store
