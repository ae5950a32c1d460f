#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/setup.h"
#include "results/store/schema.h"

namespace convrig::store {

struct ModelResult {
  std::string model;
  Setup setup;
  Record record;
};

/// What a store holds now: for each subject, the latest results of each back end, device and cache mode. A failure
/// stays among them if only narrower or less thorough runs of the same build have followed.
struct Contents {
  std::vector<Outcome> outcomes;  ///< In the order in which they were first planned.
  std::vector<ModelResult> models;
  /// The conditions, such as a plug-in's hash, in which outcomes of one back end and library differ from one another.
  std::set<std::string> mixed_conditions;
  /// Trials that are kept but not given here, since a later one used another library, build or setting.
  int64_t superseded = 0;
  /// Problems, and models, that a run planned and never reached.
  int64_t unfinished = 0;
  int64_t unfinished_models = 0;
};

/// Changes no result, and may be used while a sweep adds to the store. Throws an Error.
Contents load(const std::string& path);
/// The same, but it hands over each outcome as it is read, and keeps none.
Contents load(const std::string& path, const std::function<void(Outcome)>& take);

}  // namespace convrig::store
