#include "workloads/capture/process_tree.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/text.h"

namespace convrig::capture {
namespace {

struct LiveProcess {
  pid_t pid;
  pid_t parent;
  std::string start_time;  ///< Tells it from a later process with the same number.
};

std::optional<LiveProcess> live_process(pid_t pid) {
  // Positions in /proc/PID/stat, after the name.
  constexpr size_t kState = 0;
  constexpr size_t kParent = 1;
  constexpr size_t kStartTime = 19;
  std::ifstream file("/proc/" + std::to_string(pid) + "/stat");
  std::string text;
  std::getline(file, text, '\0');
  const std::vector<std::string_view> fields = split_words(std::string_view(text).substr(text.rfind(')') + 1));
  if (fields.size() <= kStartTime || fields[kState] == "Z") return std::nullopt;
  return LiveProcess{pid, static_cast<pid_t>(to_integer(fields[kParent]).value_or(0)), std::string(fields[kStartTime])};
}

// Drops the members that have ended, and adds the descendants of the others.
void refresh_family(std::vector<LiveProcess>& family) {
  std::erase_if(family, [](const LiveProcess& member) {
    const auto now = live_process(member.pid);
    return !now || now->start_time != member.start_time;
  });
  std::vector<LiveProcess> others;
  std::error_code ignored;
  for (const auto& item : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = to_integer(item.path().filename().string());
    const auto is_it = [&](const LiveProcess& member) { return member.pid == pid; };
    if (!pid || std::any_of(family.begin(), family.end(), is_it)) continue;
    if (auto other = live_process(static_cast<pid_t>(*pid))) others.push_back(std::move(*other));
  }
  for (size_t i = 0; i < family.size(); ++i) {
    for (const LiveProcess& other : others) {
      if (other.parent == family[i].pid) family.push_back(other);
    }
  }
}

}  // namespace

void stop_process_tree(process::Child& root, process::Clock::duration grace) {
  std::vector<LiveProcess> family;
  if (auto first = live_process(root.pid())) family.push_back(std::move(*first));
  refresh_family(family);
  for (const LiveProcess& member : family) ::kill(member.pid, SIGTERM);
  for (const auto deadline = process::Clock::now() + grace; !family.empty() && process::Clock::now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    refresh_family(family);
  }
  for (const LiveProcess& member : family) ::kill(member.pid, SIGKILL);
  root.kill();
}

}  // namespace convrig::capture
