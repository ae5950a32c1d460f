#include "support/messages.h"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "support/text.h"

namespace convrig {

Messages::Messages() : sink_([](const std::string& line) { std::fputs((line + '\n').c_str(), stderr); }) {}

Messages::Sink Messages::redirect(Sink sink) {
  const std::lock_guard lock(mutex_);
  return std::exchange(sink_, std::move(sink));
}

void Messages::say(std::string_view text) {
  const std::lock_guard lock(mutex_);
  sink_(printable(text));
}

void Messages::warn(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (warnings_.emplace(text).second) sink_("warning: " + printable(text));
}

void Messages::left_out(std::string_view what, std::string_view cause) {
  const std::lock_guard lock(mutex_);
  ++left_out_count_;
  sink_(printable(fmt::format("left out: {}: {}", what, cause)));
}

void Messages::wrong(std::string_view what, std::string_view cause) {
  const std::lock_guard lock(mutex_);
  any_wrong_ = true;
  sink_(printable(fmt::format("wrong: {}: {}", what, cause)));
}

ExitCode Messages::exit_code() const {
  if (any_wrong_) return ExitCode::wrong;
  return left_out_count_ > 0 ? ExitCode::left_out : ExitCode::ok;
}

}  // namespace convrig
