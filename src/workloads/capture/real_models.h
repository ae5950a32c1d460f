#pragma once

#include <optional>

#include "support/process/client.h"
#include "support/process/python.h"
#include "workloads/capture/presets.h"

namespace convrig::capture {

/// What one run of a model did.
struct Listing {
  std::vector<int64_t> input_shape;
  std::vector<int64_t> output_shape;
  std::string method;                 ///< How it was found, for the user.
  std::vector<Entry> calls;           ///< Unmerged, in the order of time.
  std::vector<std::string> detached;  ///< Layers that a backward pass should have reached, and did not.
};

/// torchvision's and timm's models, run by one PyTorch process (python/capture/run_models.py).
class RealModels {
 public:
  /// `python` is the value of --python. `device` is "cpu", "cuda", or "meta" for tensors without data.
  RealModels(std::string python, std::string device) : python_(std::move(python)), device_(std::move(device)) {}

  /// Throws a Refusal if this run fails, and an Error if the model, PyTorch or the device is missing.
  Listing list(const Run& run, Dtype dtype, bool training);

 private:
  void start(const std::string& model);
  Record receive();
  [[noreturn]] void explain_failure(const Record& outcome, const std::string& model) const;

  std::string python_;
  std::string device_;
  std::optional<process::Client> worker_;
};

/// Throws an Error that says how to capture the model instead, if the path ends as those of PyTorch's files do.
void refuse_saved_model(const std::string& path);

}  // namespace convrig::capture
