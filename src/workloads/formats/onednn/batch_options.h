#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "workloads/formats/read_context.h"

namespace convrig::formats::onednn {

/// benchdnn's options. They are state: each holds for all later descriptors, and a comma list multiplies them.
class BatchOptions {
 public:
  static constexpr int64_t kMostCombinations = 10'000;

  /// Takes "--name" and its value. Throws a Refusal, for one that benchdnn would stop at; then so does
  /// combinations(), until that option is set again or reset.
  void set(std::string_view option, std::string_view value);
  /// The problem under each combination of the options, --dir outermost. Throws a Refusal.
  std::vector<Entry> combinations(const Problem& sizes, int64_t count, std::string_view place,
                                  ReadContext& reading) const;

 private:
  struct Pass {
    Direction dir = Direction::fwd;
    bool bias = true;
  };
  struct Types {
    std::string source = "f32";
    std::string destination = "f32";
  };

  void apply(std::string_view option, std::string_view value);

  std::set<std::string> refused_;
  std::vector<Pass> directions_{Pass()};
  std::vector<std::string> bias_types_{""};
  std::vector<std::string> post_ops_{""};
  std::vector<Types> types_{Types()};
  std::vector<std::string> source_tags_{"any"};
  std::vector<std::string> destination_tags_{"any"};
  std::vector<int64_t> allows_tf32_{0};
  std::vector<int64_t> batch_sizes_{0};
  /// The length of each list that changes nothing in a record, and so just repeats it.
  std::map<std::string, int64_t, std::less<>> repeats_;
};

}  // namespace convrig::formats::onednn
