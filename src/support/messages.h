#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace convrig {

enum class ExitCode { ok = 0, wrong = 1, usage = 2, left_out = 3 };

/// What a command tells the user beside its results, and the exit code that follows from it. Thread-safe.
class Messages {
 public:
  /// Takes one finished, printable line, without its newline.
  using Sink = std::function<void(const std::string&)>;

  /// Writes to stderr.
  Messages();
  explicit Messages(Sink sink) : sink_(std::move(sink)) {}
  /// Returns the sink that it replaces.
  Sink redirect(Sink sink);

  void say(std::string_view text);
  /// Each distinct warning is shown once.
  void warn(std::string_view text);
  /// Something that was asked for was not done. `what` is a place ("file:line") or a problem.
  void left_out(std::string_view what, std::string_view cause);
  void wrong(std::string_view what, std::string_view cause);

  int64_t left_out_count() const { return left_out_count_; }
  ExitCode exit_code() const;

 private:
  std::mutex mutex_;
  Sink sink_;
  std::set<std::string, std::less<>> warnings_;
  int64_t left_out_count_ = 0;
  bool any_wrong_ = false;
};

}  // namespace convrig
