#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "models/compare/scores.h"
#include "models/compare/times.h"
#include "support/io/input.h"
#include "support/messages.h"

namespace convrig::models {

/// What a reference's NAME.log says.
struct ReferenceLog {
  std::map<std::string, std::string, std::less<>> config;
  /// Nothing if the log ends before it says.
  std::optional<bool> succeeded;
  std::string failure;
  Performance performance;

  /// Empty if absent.
  std::string setting(std::string_view key) const;
};

/// Throws a Refusal.
ReferenceLog parse_reference_log(std::string_view text);

struct LoggedModel {
  /// What GraphNet's lines say. A model that we found not comparable has none.
  std::optional<ScoredModel> scored;
  /// The JSON of our own line, and where that is. Empty in a log of GraphNet's.
  std::string verdict;
  std::string place;
};

/// Whether a stretch of text, usually a file's start, is from a log of GraphNet's or of `convrig target`.
bool is_model_log(std::string_view text);
/// The models of such a log, classed as GraphNet's analysis does. Where that would count a model twice, or pass one
/// whose run failed, this does not, and warns. Throws an Error for the log of a reference.
std::vector<LoggedModel> read_model_log(Input& input, Messages& messages);

}  // namespace convrig::models
