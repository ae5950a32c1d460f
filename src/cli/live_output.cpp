#include "cli/live_output.h"

#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "core/selection.h"
#include "results/report/live/totals.h"
#include "support/output_file.h"

namespace convrig::cli {
namespace {

bool is_smart_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return ::isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string time_left(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", std::ceil(seconds));
  return seconds < 5400 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

class SilentPrinter final : public report::Printer {
  std::string add(const Outcome& /*outcome*/) override { return ""; }
};

}  // namespace

bool takes_colour(int descriptor) {
  const char* refusal = std::getenv("NO_COLOR");
  return is_smart_terminal(descriptor) && (refusal == nullptr || *refusal == '\0');
}

LiveOutput::LiveOutput(std::optional<report::ResultFormat> format, report::TableLayout layout, Messages& messages)
    : messages_(messages), shows_bar_(is_smart_terminal(STDERR_FILENO)), problems_(layout.entries.size()) {
  layout.colour = takes_colour(STDOUT_FILENO);
  printer_ = format ? report::make_printer(*format, layout) : std::make_unique<SilentPrinter>();
  for (const Entry& entry : layout.entries) cost_left_ += estimated_cost(entry.problem);
  write(printer_->begin());
  plain_sink_ = messages.redirect([this](const std::string& line) {
    const std::lock_guard lock(terminal_);
    erase_bar();
    plain_sink_(line);
    draw_bar();
  });
}

LiveOutput::~LiveOutput() {
  erase_bar();
  messages_.redirect(plain_sink_);
}

void LiveOutput::add(const Outcome& outcome, bool measured) {
  {
    const std::lock_guard lock(terminal_);
    ++finished_;
    cost_left_ -= estimated_cost(outcome.entry.problem);
    if (measured) cost_measured_ += estimated_cost(outcome.entry.problem);
  }
  write(printer_->add(outcome));
  report::name_failures(outcome, messages_);
}

void LiveOutput::finish() {
  {
    const std::lock_guard lock(terminal_);
    erase_bar();
    shows_bar_ = false;
  }
  write(printer_->end());
  if (finished_ < problems_) messages_.say(fmt::format("stopped after {} of {} problems", finished_, problems_));
}

void LiveOutput::write(const std::string& text) {
  const std::lock_guard lock(terminal_);
  erase_bar();
  write_output("-", text);
  draw_bar();
}

void LiveOutput::erase_bar() const {
  if (shows_bar_) std::fputs("\r\x1B[K", stderr);
}

void LiveOutput::draw_bar() const {
  if (!shows_bar_) return;
  constexpr size_t kBarWidth = 30;
  const size_t filled = kBarWidth * finished_ / std::max<size_t>(problems_, 1);
  std::string bar = fmt::format("[{:#<{}}{:.<{}}] {}/{}", "", filled, "", kBarWidth - filled, finished_, problems_);
  if (cost_measured_ > 0) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    bar += fmt::format(", about {} left", time_left(spent.count() * std::max(cost_left_, 0.0) / cost_measured_));
  }
  std::fputs(bar.c_str(), stderr);
}

}  // namespace convrig::cli
