#include "support/process/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace convrig::process {

std::pair<Channel, Descriptor> Channel::open() {
  auto [ours, theirs] = open_socket();
  return {Channel(std::move(ours)), std::move(theirs)};
}

bool Channel::send(std::string_view line) {
  const std::string whole = std::string(line) + '\n';
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

Channel::Event Channel::receive(std::string& line, Clock::time_point deadline) {
  for (;;) {
    if (const size_t end = received_.find('\n', searched_); end != std::string::npos) {
      line.assign(received_, 0, end);
      received_.erase(0, end + 1);
      searched_ = 0;
      return Event::line;
    }
    searched_ = received_.size();

    const int64_t left_ms = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const int wait_ms =
        deadline == Clock::time_point::max() ? -1 : static_cast<int>(std::clamp<int64_t>(left_ms, 0, INT32_MAX));
    pollfd readable{socket_.number(), POLLIN, 0};
    if (::poll(&readable, 1, wait_ms) <= 0) return Event::timed_out;

    char chunk[16 << 10];
    const ssize_t size = TEMP_FAILURE_RETRY(::read(socket_.number(), chunk, sizeof chunk));
    if (size > 0) {
      received_.append(chunk, static_cast<size_t>(size));
    } else if (received_.empty()) {
      return Event::closed;
    } else {
      received_ += '\n';
    }
  }
}

}  // namespace convrig::process
