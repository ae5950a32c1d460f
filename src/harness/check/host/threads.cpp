#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "harness/check/host/ops.h"
#include "support/host.h"

namespace convrig::check {
namespace {

const std::vector<std::string>& openmp_threads() {
  static thread_local std::vector<std::string> ids;
  std::vector<std::string>& own = ids;
  if (std::ssize(own) != omp_get_max_threads()) {
    own.resize(static_cast<size_t>(omp_get_max_threads()));
#pragma omp parallel
    own[static_cast<size_t>(omp_get_thread_num())] = std::to_string(::gettid());
  }
  return own;
}

bool is_another_thread_running() {
  std::error_code error;
  for (std::filesystem::directory_iterator thread("/proc/self/task", error), end; thread != end;
       thread.increment(error)) {
    if (std::ranges::count(openmp_threads(), thread->path().filename().string()) > 0) continue;
    // The state follows the name, which is in brackets.
    const std::string status = small_file_text(thread->path() / "stat");
    if (const size_t name_end = status.rfind(')'); name_end != std::string::npos && status.substr(name_end, 3) == ") R")
      return true;
  }
  return false;
}

}  // namespace

void HostOps::settle() {
  // A kernel's own pool may spin for ever.
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(30);
  while (is_another_thread_running() && std::chrono::steady_clock::now() < end)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace convrig::check
