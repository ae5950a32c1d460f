#pragma once

#include <convrig/plugin.h>

#include <memory>

#include "core/kernel_failure.h"
#include "core/operands.h"
#include "core/setup.h"

namespace convrig::loader {

/// The plug-in is sound, but for another kind of device.
class WrongDevice : public Error {
 public:
  using Error::Error;
};

/// The device that a plug-in is to serve.
struct Target {
  convrig_device_kind kind = CONVRIG_CPU;
  int index = 0;
  void* stream = nullptr;
  Setup device;  ///< Its name and details alone.
};

/// A lowered problem, as the plug-in interface states it.
convrig_problem problem_for_plugin(const Problem& problem);

/// A back end behind the public C interface. Its calls throw KernelFailure.
class Plugin {
 public:
  struct Offer {
    std::string name;
    std::string ran_as;
    uint32_t flags = 0;

    bool has(uint32_t flag) const { return (flags & flag) != 0; }
  };

  /// The kernels that the plug-in offers for one problem.
  struct Listing {
    convrig_problem problem{};
    std::vector<Offer> offers;
    std::shared_ptr<void> context;
  };

  struct Kernel {
    std::shared_ptr<const Listing> listing;
    std::shared_ptr<void> handle;  ///< After the listing, so that it is released first.
    int64_t workspace = 0;
  };

  /// `library` is the file that the plug-in should wrap, or empty for its own choice. Throws an Error that says why
  /// it cannot serve the target.
  Plugin(const std::string& path, const Target& target, const std::string& library = "");
  Plugin(const Plugin&) = delete;
  ~Plugin();

  const Setup& setup() const { return setup_; }
  bool builds_in_parallel() const { return (backend_.flags & CONVRIG_PARALLEL_BUILD) != 0; }
  bool takes_conversions() const { return (backend_.flags & CONVRIG_NO_CONVERSIONS) == 0; }
  bool takes_epilogues() const { return (backend_.flags & CONVRIG_EPILOGUES) != 0; }
  bool may_be_captured() const { return (backend_.flags & CONVRIG_GRAPH_CAPTURE) != 0; }
  bool uses_openmp() const { return uses_openmp_; }

  /// The problem must be lowered.
  std::shared_ptr<const Listing> list(const Problem& problem, bool exhaustive, const char* wanted = nullptr) const;
  Kernel build(const std::shared_ptr<const Listing>& listing, size_t position) const;
  /// The kernel that a listing once offered under this name.
  Kernel build_named(const Problem& problem, const std::string& name) const;
  /// On the target's stream.
  void launch(const Kernel& kernel, const Operands& operands, void* workspace) const {
    launch(kernel, operands, workspace, stream_);
  }
  void launch(const Kernel& kernel, const Operands& operands, void* workspace, void* stream) const;

 private:
  convrig_backend backend_{};
  bool uses_openmp_ = false;
  void* state_ = nullptr;
  void* stream_;
  Setup setup_;
};

}  // namespace convrig::loader
