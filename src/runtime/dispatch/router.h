#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "runtime/dispatch/route.h"

namespace convrig::dispatch {

/// Finds each call's route under one plan. Kernels are loaded when they are first needed. Thread-safe.
class Router {
 public:
  /// `folder` takes the tally, and is shared by the program's processes.
  Router(plan::Plan plan, const std::filesystem::path& folder, bool check, Messages::Sink sink);

  torch::Results serve(torch::Call& call);

 private:
  Route* route_for(const torch::Call& call);
  std::unique_ptr<Route> make_route(const torch::Call& call, torch::Flags flags);
  Pass make_pass(const Problem& problem, const Device& device, torch::Flags flags);
  const Kernel& kernel_for(const plan::Decision& decision, const Device& device, int threads);

  plan::Plan plan_;
  std::filesystem::path folder_;
  int checks_;
  plan::Tally tally_;
  Messages messages_;
  std::shared_mutex mutex_;
  std::unordered_map<std::string, std::unique_ptr<Route>> routes_;
  /// A kernel for the CPU divides its work and its workspace among as many threads as there were when it was built.
  std::map<std::tuple<const plan::Decision*, torch::Device, int>, Kernel> kernels_;
};

}  // namespace convrig::dispatch
