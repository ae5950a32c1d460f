#pragma once

#include <chrono>
#include <mutex>

#include "results/report/live/printer.h"
#include "support/messages.h"

namespace convrig::cli {

/// Whether a descriptor is a terminal that takes colours, and the user has not set NO_COLOR.
bool takes_colour(int descriptor);

/// A run as it happens: results on stdout, failures on stderr, and below both a progress bar if stderr is a terminal.
/// Use it from one thread at a time; `messages` may be used from any.
class LiveOutput {
 public:
  /// Without a format, nothing goes to stdout.
  LiveOutput(std::optional<report::ResultFormat> format, report::TableLayout layout, Messages& messages);
  LiveOutput(const LiveOutput&) = delete;
  ~LiveOutput();

  /// `measured` is false for an outcome that was already stored, which says nothing about the time left.
  void add(const Outcome& outcome, bool measured = true);
  /// Prints the totals, and says how many problems were not reached.
  void finish();

 private:
  void write(const std::string& text);
  void erase_bar() const;
  void draw_bar() const;

  Messages& messages_;
  Messages::Sink plain_sink_;
  std::unique_ptr<report::Printer> printer_;
  std::mutex terminal_;
  bool shows_bar_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  size_t problems_;
  size_t finished_ = 0;
  double cost_left_ = 0;
  double cost_measured_ = 0;
};

}  // namespace convrig::cli
