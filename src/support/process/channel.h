#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "support/process/child.h"

namespace convrig::process {

/// Lines of text, both ways, over a socket. The other end may serve as a child's stdin, stdout or any descriptor.
class Channel {
 public:
  enum class Event { line, closed, timed_out };

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  /// A channel, and the end to hand to a child. Close that end once the child has it.
  static std::pair<Channel, Descriptor> open();

  /// Adds the newline. False if the other end is closed.
  bool send(std::string_view line);
  /// Waits for the next line. A signal ends the wait early, as `timed_out`. A last line needs no newline.
  Event receive(std::string& line, Clock::time_point deadline = Clock::time_point::max());

 private:
  Descriptor socket_;
  std::string received_;
  size_t searched_ = 0;
};

}  // namespace convrig::process
