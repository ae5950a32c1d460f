#include "workloads/zoo/spelling.h"

#include <algorithm>

#include "support/text.h"

namespace convrig::zoo {
namespace {

constexpr size_t kMostSuggestions = 3;

// "ResNet-50" and "resnet50" are the same here.
std::string letters_and_digits(std::string_view name) {
  std::string kept = to_lower(name);
  std::erase_if(kept, [](char c) { return !is_letter(c) && !is_digit(c); });
  return kept;
}

// How many insertions, deletions, replacements and swaps of neighbours turn one text into the other.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::vector<std::string_view> closest_names(std::string_view misspelt, const std::vector<std::string_view>& names) {
  const std::string typed = letters_and_digits(misspelt);
  size_t least = std::min<size_t>(typed.size() / 3, 3);
  std::vector<std::string_view> closest;
  for (const std::string_view name : names) {
    const std::string candidate = letters_and_digits(name);
    if (typed.size() > candidate.size() + least) continue;
    // A family's name without its variant is a single slip.
    const bool is_start = typed.size() < candidate.size() && candidate.starts_with(typed);
    const size_t distance = is_start ? 1 : edit_distance(typed, candidate);
    if (distance < least) closest.clear();
    least = std::min(least, distance);
    if (distance == least && closest.size() < kMostSuggestions) closest.push_back(name);
  }
  return closest;
}

}  // namespace convrig::zoo
