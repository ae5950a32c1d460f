#include "support/process/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <system_error>
#include <thread>

namespace convrig::process {
namespace {

// Above any number that a Launch gives to a child's descriptor.
constexpr int kSpareDescriptors = 64;

std::vector<std::string> environment_of(const Launch& launch) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  for (const auto& [name, value] : launch.environment) {
    const std::string prefix = name + '=';
    std::erase_if(variables, [&](const std::string& variable) { return variable.starts_with(prefix); });
    if (value) variables.push_back(prefix + *value);
  }
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  std::transform(strings.begin(), strings.end(), pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// The parent keeps both ends of a pipe, and each is told to report the other's closing to our group, by SIGKILL. So the
// kernel kills the whole group when the parent ends, whereas a death signal reaches only its own child.
void tie_group_to(const Lifeline& lifeline) {
  for (const Descriptor& end : lifeline) {
    ::fcntl(end.number(), F_SETOWN, -::getpid());
    ::fcntl(end.number(), F_SETSIG, SIGKILL);
    ::fcntl(end.number(), F_SETFL, O_ASYNC);
  }
}

// Between fork and exec, so nothing here may allocate. Returns only on failure.
void become(const std::string& path, char** arguments, char** environment, Launch& launch, pid_t parent,
            const Lifeline& lifeline) {
  if (launch.own_group) {
    ::setpgid(0, 0);
    tie_group_to(lifeline);
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) return;
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  // Moved out of the way first, since one of ours may have the number that another is to get.
  for (auto& [theirs, ours] : launch.descriptors) ours = ::fcntl(ours, F_DUPFD_CLOEXEC, kSpareDescriptors);
  for (const auto& [theirs, ours] : launch.descriptors) {
    if (::dup2(ours, theirs) < 0) return;
  }
  if (!launch.directory.empty() && ::chdir(launch.directory.c_str()) != 0) return;
  ::execve(path.c_str(), arguments, environment);
}

}  // namespace

std::string Ending::describe() const {
  if (signal == 0) return "exit status " + std::to_string(exit_code);
  return "signal " + std::to_string(signal) + " (" + ::strsignal(signal) + ")";
}

Child::Child(const Launch& launch) : own_group_(launch.own_group) {
  const std::string& program = launch.arguments.at(0);
  const auto fail = [&](int cause) {
    throw std::system_error(cause, std::generic_category(), "cannot start " + program);
  };
  const std::string path = find_program(program).value_or(program);
  if (path.find('/') == std::string::npos) fail(ENOENT);
  Launch own = launch;
  std::vector<std::string> variables = environment_of(launch);
  std::vector<char*> arguments = pointers_to(own.arguments);
  std::vector<char*> environment = pointers_to(variables);

  // Closed by a successful exec; a failed one sends its errno through it.
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) fail(errno);
  const Descriptor report_in(ends[0]);
  Descriptor report_out(::fcntl(Descriptor(ends[1]).number(), F_DUPFD_CLOEXEC, kSpareDescriptors));
  if (own_group_) {
    if (::pipe2(ends, O_CLOEXEC) != 0) fail(errno);
    lifeline_ = {Descriptor(ends[0]), Descriptor(ends[1])};
  }
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) fail(errno);
  if (pid_ == 0) {
    become(path, arguments.data(), environment.data(), own, parent, lifeline_);
    const int cause = errno;
    ::_exit(::write(report_out.number(), &cause, sizeof cause) > 0 ? 127 : 126);
  }
  report_out = {};
  int cause = 0;
  if (TEMP_FAILURE_RETRY(::read(report_in.number(), &cause, sizeof cause)) > 0) {
    reap();
    fail(cause);
  }
}

std::optional<Ending> Child::wait_until(Clock::time_point deadline) {
  using namespace std::chrono_literals;
  for (Clock::duration pause = 100us; !ending_; pause = std::min<Clock::duration>(2 * pause, 10ms)) {
    // Left unreaped for now, so that its group's number cannot be reused before we have killed the group.
    siginfo_t info{};
    if (::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0) {
      return kill();
    }
    if (Clock::now() >= deadline) break;
    std::this_thread::sleep_for(pause);
  }
  return ending_;
}

void Child::send(int signal) const {
  if (!ending_) ::kill(own_group_ ? -pid_ : pid_, signal);
}

Ending Child::kill() {
  if (!ending_) {
    send(SIGKILL);
    ::kill(pid_, SIGKILL);  // It may have left its group.
    reap();
  }
  return *ending_;
}

void Child::reap() {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  ending_ = WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)} : Ending{WEXITSTATUS(status), 0};
}

std::optional<std::string> find_program(const std::string& name) {
  const auto is_program = [](const std::string& path) {
    std::error_code ignored;
    return ::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
  };
  if (name.find('/') != std::string::npos) return is_program(name) ? std::optional(name) : std::nullopt;
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "/usr/local/bin:/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = (std::filesystem::path(folder.empty() ? "." : folder) / name).string();
    if (is_program(path)) return path;
  }
  return std::nullopt;
}

}  // namespace convrig::process
