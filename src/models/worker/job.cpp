#include "models/worker/job.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <tuple>

namespace convrig::models {

Job::Job(const Start& start) : printed_(::memfd_create("printed", MFD_CLOEXEC)) {
  if (printed_.number() < 0) throw std::system_error(errno, std::generic_category(), "cannot make a file in memory");
  worker_.emplace([&](int channel) {
    process::Descriptor their_data;
    std::tie(data_, their_data) = process::open_socket();
    return start({channel, their_data.number(), printed_.number()});
  });
}

void Job::ask(const Record& request, process::Seconds timeout) {
  if (!is_ready_) {
    worker_->allow(kImportTime);
    is_ready_ = next().has_value();
  }
  worker_->allow(timeout);
  worker_->send(request);
}

std::optional<Record> Job::next() {
  Record report;
  try {
    worker_->check_deadline();
    report = worker_->receive();
  } catch (const process::Lost& lost) {
    explain(lost);
  }
  const std::string event = report.text("event");
  if (event == "refusal") throw Refusal("{}", printable(report.text("message")));
  if (event == "error") {
    const Status status = report.flag("memory").value_or(false) ? Status::out_of_memory : Status::error;
    throw JobFailure(status, report.text("message"), report.text("traceback"));
  }
  return event == "done" ? std::nullopt : std::optional(std::move(report));
}

void Job::await_data(short events) {
  pollfd ready{data_.number(), events, 0};
  try {
    do {
      worker_->check_deadline();
    } while (::poll(&ready, 1, 100) <= 0);
  } catch (const process::Lost& lost) {
    explain(lost);
  }
}

void Job::send(std::string_view bytes) {
  while (!bytes.empty()) {
    await_data(POLLOUT);
    const ssize_t sent = ::send(data_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) explain_closed_data();
    if (sent > 0) bytes.remove_prefix(static_cast<size_t>(sent));
  }
}

void Job::receive(int64_t size, const std::function<void(std::string_view)>& take) {
  constexpr int64_t kPieceBytes = 256 << 10;
  std::string piece;
  for (; size > 0; size -= std::ssize(piece)) {
    piece.resize(static_cast<size_t>(std::min(size, kPieceBytes)));
    for (size_t filled = 0; filled < piece.size();) {
      await_data(POLLIN);
      const ssize_t got = TEMP_FAILURE_RETRY(::read(data_.number(), piece.data() + filled, piece.size() - filled));
      if (got <= 0) explain_closed_data();
      filled += static_cast<size_t>(got);
    }
    take(piece);
  }
}

std::string Job::receive(int64_t size) {
  std::string bytes;
  receive(size, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void Job::explain_closed_data() {
  for (;;) next();  // It throws at the worker's error, or else at its end.
}

void Job::explain(const process::Lost& lost) const {
  if (lost.timed_out) {
    throw JobFailure(Status::timeout, fmt::format("{}; --timeout sets the limit", lost.what()), last_printed());
  }
  if (lost.ending && lost.ending->signal == SIGKILL) {
    throw JobFailure(Status::out_of_memory, "the worker was killed, as the system does when memory runs out",
                     last_printed());
  }
  throw JobFailure(Status::crashed, "the worker died" + (lost.ending ? " with " + lost.ending->describe() : ""),
                   last_printed());
}

std::string Job::last_printed() const {
  constexpr off_t kMost = 4096;
  const off_t end = ::lseek(printed_.number(), 0, SEEK_END);
  std::string text(kMost, '\0');
  const ssize_t got = ::pread(printed_.number(), text.data(), text.size(), std::max<off_t>(end - kMost, 0));
  text.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return text;
}

}  // namespace convrig::models
