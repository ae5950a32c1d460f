#include "models/worker/fork_server.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/process/interrupt.h"

// We send a byte that carries the job's descriptors. The server answers with a line that holds the fork's process id,
// and later with one that holds its exit status, or minus its signal. It reaps a fork only at the next request, so
// until then that id is no other process's.
namespace convrig::models {
namespace {

bool send_descriptors(int socket, const JobDescriptors& descriptors) {
  const int numbers[] = {descriptors.lines, descriptors.data, descriptors.printed};
  char byte = 0;
  iovec payload{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof numbers)] = {};
  msghdr message{.msg_iov = &payload, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof numbers);
  std::memcpy(CMSG_DATA(header), numbers, sizeof numbers);
  return TEMP_FAILURE_RETRY(::sendmsg(socket, &message, MSG_NOSIGNAL)) == 1;
}

}  // namespace

class ForkServer::Fork final : public process::Process {
 public:
  Fork(ForkServer& server, pid_t pid) : server_(server), pid_(pid) {}
  ~Fork() override {
    send(SIGKILL);
    // A process stuck in a driver may never end. Its server then waits for ever, and is replaced.
    if (!wait_until(process::Clock::now() + std::chrono::seconds(30))) server_.child_.reset();
  }

  std::optional<process::Ending> wait_until(process::Clock::time_point deadline) override {
    if (ending_ || !server_.child_) return ending_;
    if (const std::optional<int64_t> status = server_.read_number(deadline)) {
      const int code = static_cast<int>(*status);
      ending_ = code < 0 ? process::Ending{128 - code, -code} : process::Ending{code, 0};
    }
    return ending_;
  }

  void send(int signal) const override {
    if (!ending_ && server_.child_) ::kill(-pid_, signal);
  }

 private:
  ForkServer& server_;
  pid_t pid_;
  std::optional<process::Ending> ending_;
};

ForkServer::ForkServer(process::Launch launch) {
  auto [ours, theirs] = process::open_socket();
  socket_ = std::move(ours);
  replies_.emplace(process::Descriptor(::fcntl(socket_.number(), F_DUPFD_CLOEXEC, 0)));
  // If the import fails, the job is started afresh, and that process says why.
  const process::Descriptor nothing = process::open_null();
  launch.descriptors = {{0, nothing.number()}, {1, nothing.number()}, {2, nothing.number()}, {3, theirs.number()}};
  child_.emplace(launch);
}

std::optional<int64_t> ForkServer::read_number(process::Clock::time_point deadline) {
  using Event = process::Channel::Event;
  std::string line;
  Event event = Event::timed_out;
  do {
    event = replies_->receive(line, deadline);
  } while (event == Event::timed_out && process::Clock::now() < deadline && process::interrupted() == 0);
  if (event == Event::closed) child_.reset();
  return event == Event::line ? to_integer(line) : std::nullopt;
}

std::unique_ptr<process::Process> ForkServer::fork(const JobDescriptors& descriptors) {
  const bool asked = child_ && send_descriptors(socket_.number(), descriptors);
  const std::optional<int64_t> pid = asked ? read_number(process::Clock::now() + kImportTime) : std::nullopt;
  if (!pid || *pid <= 1) {
    child_.reset();
    return nullptr;
  }
  has_forked_ = true;
  return std::make_unique<Fork>(*this, static_cast<pid_t>(*pid));
}

}  // namespace convrig::models
