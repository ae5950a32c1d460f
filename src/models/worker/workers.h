#pragma once

#include <map>
#include <memory>
#include <string>

#include "models/samples/sample.h"
#include "models/samples/tensor.h"
#include "models/worker/fork_server.h"
#include "models/worker/settings.h"
#include "support/process/python.h"

namespace convrig::models {

struct WorkerOptions {
  std::string python;  ///< As --python gives it.
  /// Start Python afresh for each job, for a runtime that does not survive a fork.
  bool spawn = false;
  double timeout_seconds = 600;
};

/// Starts jobs, one at a time, importing each framework once.
class Workers {
 public:
  explicit Workers(const WorkerOptions& options) : options_(options), python_(options.python) {}

  /// Finds out, once, whether the device, compiler and operator library are there. Throws an Error that names the cure.
  const Environment& environment(Framework framework, const RunSettings& settings);
  /// The user has typed this compiler, so its module may come from the current folder.
  void note_given_compiler(const std::string& compiler) { given_compiler_ = compiler; }
  /// Throws a Refusal unless torchvision or timm has such a model.
  void require_model(const Sample& named);
  process::Seconds timeout() const { return process::Seconds(options_.timeout_seconds); }
  /// Starts one of the tasks of python/models/tasks.py. `request` holds the task's own fields.
  Job start(std::string_view task, const Sample& sample, const RunSettings& settings, Record request = {});
  /// Reads what torch.save or paddle.save wrote, without running any of it. Throws a Refusal.
  Outputs read_outputs(Framework framework, std::string_view saved);

 private:
  Job& reader();
  Job start(std::string_view task, Framework framework, const RunSettings& settings, Record request);
  std::unique_ptr<process::Process> start_process(Framework framework, const std::string& device,
                                                  const JobDescriptors& descriptors);

  WorkerOptions options_;
  process::Python python_;
  std::string given_compiler_;
  /// Null for a framework that cannot be forked.
  std::map<Framework, std::unique_ptr<ForkServer>> servers_;
  std::map<std::string, Environment> environments_;
  std::optional<Job> reader_;
};

}  // namespace convrig::models
