#pragma once

#include <memory>
#include <optional>

#include "models/worker/job.h"

namespace convrig::models {

/// A Python process that has imported a framework and done nothing else. Each job is a fork of it.
class ForkServer {
 public:
  /// `launch` starts python/models/worker.py as a server.
  explicit ForkServer(process::Launch launch);

  /// Null if the server is gone, or found that its framework cannot be forked. One job at a time.
  std::unique_ptr<process::Process> fork(const JobDescriptors& descriptors);
  /// Whether it ever forked, and so is worth starting again.
  bool has_forked() const { return has_forked_; }

 private:
  class Fork;

  std::optional<int64_t> read_number(process::Clock::time_point deadline);

  process::Descriptor socket_;
  std::optional<process::Channel> replies_;
  std::optional<process::Child> child_;
  bool has_forked_ = false;
};

}  // namespace convrig::models
