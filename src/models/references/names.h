#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "models/samples/sample.h"

namespace convrig::models {

/// The files of one sample's reference.
struct ReferenceFiles {
  fs::path log;
  fs::path outputs;
  fs::path manifest;
  fs::path layers;
  fs::path scaled;
};

/// Gives each sample its NAME in a folder of references: GraphNet's, with a suffix where two samples would share it.
class ReferenceNames {
 public:
  /// `samples` are all that were found, whether or not this run takes them.
  ReferenceNames(fs::path folder, const std::vector<SamplePath>& samples);

  /// What results call the sample: its key, or its whole path where another sample or reference has that key.
  std::string distinct_key(const SamplePath& sample) const;
  ReferenceFiles to_write(const Sample& sample) const;
  /// Ours, or else one that GraphNet named after some way of typing the sample's path. Throws a Refusal if there is
  /// none, or none that is surely this sample's.
  ReferenceFiles to_read(const Sample& sample);

 private:
  ReferenceFiles files(const std::string& name, const Sample& sample) const;
  bool has_twin(const SamplePath& sample) const;
  std::vector<std::string> graphnet_names(const Sample& sample);

  fs::path folder_;
  std::multiset<std::string> keys_;
  /// How many of the samples have each plain name.
  std::map<std::string, int> uses_;
  /// The plain names that a reference in the folder has with a suffix.
  std::set<std::string> suffixed_;
  /// The names of the logs that have no manifest.
  std::optional<std::set<std::string>> foreign_;
};

}  // namespace convrig::models
