#include "runtime/dispatch/python_kernel.h"

#include <algorithm>
#include <atomic>
#include <csignal>

#include "core/kernel_failure.h"
#include "core/problem_record.h"
#include "core/python_functions.h"
#include "support/error.h"

namespace convrig::dispatch {
namespace {

enum PythonOutcome { kDone, kFailed, kOutOfMemory, kInterrupted };

std::atomic<PythonKernel::Caller> python_caller = nullptr;
thread_local bool is_in_python = false;

}  // namespace

void PythonKernel::set_caller(Caller caller) { python_caller = caller; }

bool PythonKernel::is_running() { return is_in_python; }

PythonKernel::PythonKernel(const plan::Decision& decision) {
  const Problem& problem = decision.entry.problem;
  const plan::KernelChoice& choice = *decision.kernel;
  if (std::ranges::count(functions_for(problem), choice.name) == 0 ||
      (choice.takes_bias && problem.dir != Direction::fwd))
    throw Error("{} is no function for {}", in_quotes(choice.name), describe(problem));
  Record layer = to_record(problem);
  layer.add("padding", problem.along(&Axis::pad_begin));
  layer.add("output_padding", problem.along(&Axis::output_pad));
  layer.add_text("plugin", choice.plugin);
  layer.add_text("plugin_hash", choice.plugin_hash);
  layer.add_text("library", choice.library);
  layer.add_text("function", choice.name);
  layer_ = to_json(layer);
}

void PythonKernel::run(const std::array<const torch::Tensor*, 4>& tensors) const {
  std::array<void*, 4> handles{};
  std::ranges::transform(tensors, handles.begin(),
                         [](const torch::Tensor* tensor) { return tensor != nullptr ? tensor->handle() : nullptr; });
  std::array<char, 1024> cause{};
  is_in_python = true;
  const int outcome = python_caller.load()(layer_.c_str(), handles.data(), cause.data(), cause.size() - 1);
  is_in_python = false;
  if (outcome == kDone) return;
  if (outcome == kFailed) throw KernelFailure(Status::error, cause.data());
  // The plug-in got the program's Ctrl-C.
  if (outcome == kInterrupted) std::raise(SIGINT);
  throw Error("the plug-in did not finish");
}

}  // namespace convrig::dispatch
