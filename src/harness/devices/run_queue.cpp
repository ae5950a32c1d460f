#include "harness/devices/run_queue.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>

namespace convrig::devices {
namespace {

constexpr const char* kThreadsFolder = "/proc/self/task";
// Each takes a file descriptor, of which a process may have as few as 1,024.
constexpr size_t kMostThreads = 512;

// A schedstat file holds the nanoseconds spent running, those spent waiting, and a count. Nothing if the thread ended.
std::optional<int64_t> waited_ns(const process::Descriptor& statistics) {
  char text[80];
  const ssize_t length = ::pread(statistics.number(), text, sizeof text, 0);
  char* const end = text + std::max<ssize_t>(length, 0);
  const char* const space = std::find(text, end, ' ');
  int64_t waited = 0;
  if (space == end || std::from_chars(space + 1, end, waited).ec != std::errc()) return std::nullopt;
  return waited;
}

}  // namespace

void RunQueueWatch::find_threads() {
  threads_.clear();
  std::error_code error;
  for (std::filesystem::directory_iterator thread(kThreadsFolder, error), end;
       thread != end && threads_.size() < kMostThreads; thread.increment(error)) {
    process::Descriptor statistics(::open((thread->path() / "schedstat").c_str(), O_RDONLY | O_CLOEXEC));
    if (const auto waited = waited_ns(statistics)) threads_.push_back({std::move(statistics), *waited});
  }
}

void RunQueueWatch::start() {
  // The folder has a link for each thread, and a back end may start threads of its own at any time.
  struct stat folder {};
  bool changed =
      ::stat(kThreadsFolder, &folder) == 0 && std::exchange(links_when_found_, folder.st_nlink) != folder.st_nlink;
  for (Thread& thread : threads_) {
    const auto waited = waited_ns(thread.statistics);
    changed = changed || !waited;
    thread.waited_ns = waited.value_or(0);
  }
  if (changed) find_threads();
}

double RunQueueWatch::longest_wait_us() const {
  int64_t longest_ns = 0;
  for (const Thread& thread : threads_) {
    longest_ns = std::max(longest_ns, waited_ns(thread.statistics).value_or(0) - thread.waited_ns);
  }
  return 1e-3 * static_cast<double>(longest_ns);
}

}  // namespace convrig::devices
