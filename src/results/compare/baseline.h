#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/result.h"

// What a kernel's time is held against.
namespace convrig::report {

/// The back end that runs PyTorch's own choice of kernel, which is not always a library's default.
inline constexpr std::string_view kTorchBackend = "torch";

/// The back ends of one run.
struct Lineup {
  std::vector<std::string> backends;
  std::vector<std::string> plugins;  ///< Those of them that are the user's own.

  bool is_plugin(std::string_view backend) const;
  /// The first back end that is neither a plug-in nor the native kernels; empty if there is none.
  std::string library() const;
  /// The plug-ins, if there is a library to hold them against.
  std::vector<std::string> challengers() const { return library().empty() ? std::vector<std::string>() : plugins; }

  /// What a gain is over: the default kernel of the first library that has one, or without any library a plug-in's.
  /// Null if that kernel has no time to go by, since another's default is not what its users get.
  const Result* baseline(const Outcome& outcome) const;
  /// The time of the library's best kernel over that of the plug-in's, where both have one.
  std::optional<double> speed_of(const std::string& plugin, const Outcome& outcome) const;
  /// A sentence, if PyTorch's users could take a gain over this back end's defaults for their own.
  std::optional<std::string> caveat_on(std::string_view backend) const;
};

/// Two weighted totals over just the problems that have both times.
struct PairedTimes {
  int64_t problems = 0;
  double theirs_us = 0;
  double ours_us = 0;

  void add(const Entry& entry, double their_us, double our_us);
  double gain() const { return theirs_us / ours_us; }
};

/// "cudnn's default kernels".
std::string describe_defaults(std::string_view backend);

}  // namespace convrig::report
