#include "workloads/formats/miopen/log.h"

#include <algorithm>

#include "support/io/continued_lines.h"
#include "support/io/line_noise.h"
#include "workloads/formats/miopen/command.h"
#include "workloads/formats/miopen/fusion.h"
#include "workloads/formats/miopen/log_line.h"

namespace convrig::formats::miopen {
namespace {

// A log repeats a few commands, so each is parsed once. The bound is for a file in which nearly all differ.
constexpr size_t kMostRemembered = 20'000;
constexpr size_t kLongestWrapped = size_t{64} << 10;

struct Tally {
  Entry entry;
  std::array<int64_t, 3> lines{};  // By Tag.

  // The execution lines; without any, the untagged commands; without any, 1: searches never add to a count.
  int64_t count() const { return lines[0] > 0 ? lines[0] : std::max<int64_t>(lines[1], 1); }
};

class LogReader {
 public:
  LogReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void read() {
    bool other_operations = false;
    while (const auto line = next_unwrapped()) {
      auto found = find_command(*line);
      if (!found) take_fusion(*line);
      while (found) {
        // What has been parsed before is one command, and need not be searched for a second.
        const std::vector<size_t>* known = recall(*found);
        const std::string_view after = known != nullptr ? "" : split_off_next_command(*found);
        take(*found, after.empty() ? known : recall(*found));
        found = after.empty() ? std::nullopt : find_command(after);
      }
      if (tallies_.empty() && !other_operations) other_operations = names_driver(*line);
    }
    if (other_operations) reading_.explain_emptiness("its MIOpenDriver commands are for other or fused operations");
    for (Tally& tally : tallies_) {
      tally.entry.count = tally.count();
      reading_.add(std::move(tally.entry));
    }
  }

 private:
  void take_fusion(std::string_view line) {
    const auto found = find_fusion(line);
    if (!found) return;
    if (reading_.options().fused) return take(*found, recall(*found));
    reading_.messages().warn(input_.name() + ": its CBAInfer lines are passed over; --fused reads them");
  }

  bool flag_comes_next() {
    constexpr size_t kEnough = 128;
    std::string_view next = input_.peek(kEnough);
    if (next.empty() || is_letter(next[0])) return false;
    next = trim(without_margin(without_noise(next.substr(0, next.find_first_of("\r\n")), scratch_), unwrapped_));
    const std::string_view word = next.substr(0, next.find(' '));
    return (word.size() == 2 || word.starts_with("--")) && is_driver_flag(word);
  }

  // A pasted command may be wrapped without backslashes.
  std::optional<std::string_view> next_unwrapped() {
    const auto line = lines_.next();
    if (!line) return line;
    unwrapped_ = *line;
    while (unwrapped_.size() < kLongestWrapped && flag_comes_next()) {
      if (goes_on(unwrapped_)) unwrapped_.pop_back();
      unwrapped_.append(" ").append(trim(without_margin(input_.next_line().value_or(""), unwrapped_)));
    }
    return unwrapped_;
  }

  bool is_echo(const FoundCommand& found) {
    if (found.tag != Tag::none) return false;
    if (found.may_be_echo) {
      if (lines_.first_line() != typed_line_ + 1) return false;
      const auto echoed = split_words(found.text);
      const auto typed = split_words(typed_);
      // The typed line may go on with a redirection.
      return typed.size() >= echoed.size() && std::equal(echoed.begin(), echoed.end(), typed.begin());
    }
    typed_ = found.text;
    typed_line_ = input_.line_number();
    return false;
  }

  // The command's tallies, if they are remembered. Leaves its key in key_.
  const std::vector<size_t>* recall(const FoundCommand& found) {
    key_ = found.text;
    key_ += found.tag == Tag::none ? 'p' : 'l';
    key_ += found.direction ? static_cast<char>('0' + static_cast<int>(*found.direction)) : '-';
    const auto known = remembered_.find(key_);
    return known != remembered_.end() ? &known->second : nullptr;
  }

  void take(const FoundCommand& found, const std::vector<size_t>* known) {
    if (is_echo(found) || !reading_.next_item()) return;
    try {
      if (known == nullptr) {
        if (remembered_.size() == kMostRemembered) remembered_.clear();
        known = &remembered_.emplace(key_, tallies_of(found)).first->second;
      }
      for (const size_t position : *known) ++tallies_[position].lines[static_cast<size_t>(found.tag)];
      if (found.tag == Tag::none) reading_.warn_if_unfinished(input_);
    } catch (const Refusal& refusal) {
      reading_.refuse(input_, lines_.first_line(), refusal.what());
    }
  }

  std::vector<size_t> tallies_of(const FoundCommand& found) {
    const Author author = found.tag == Tag::none ? Author::person : Author::library;
    Command command = is_fusion(found.text) ? parse_fusion(found.text) : parse_command(found.text, author);
    if (found.tag != Tag::none && command.directions.empty() && !(found.direction && contains(found.text, " -j "))) {
      throw Refusal("the logged command is cut off, and the driver's defaults would make it another convolution");
    }
    if (command.directions.empty()) {
      command.directions =
          found.direction ? std::vector{*found.direction} : std::vector(kDirections.begin(), kDirections.end());
    }
    for (const std::string& warning : command.warnings) {
      if (warnings_.insert(warning).second) reading_.messages().warn(lines_.place() + ": " + warning);
    }
    std::vector<size_t> positions;
    for (const Direction dir : command.directions) {
      command.layer.dir = dir;
      command.layer.epilogue = reading_.kept(command.epilogue.in(dir));
      const auto [position, is_new] = positions_.try_emplace(command.layer, tallies_.size());
      if (is_new) tallies_.push_back({.entry = {.problem = command.layer, .origin = lines_.place()}});
      positions.push_back(position->second);
    }
    return positions;
  }

  Input& input_;
  ContinuedLines lines_{input_};
  ReadContext& reading_;
  std::vector<Tally> tallies_;
  std::unordered_map<Problem, size_t, ProblemHash> positions_;
  std::unordered_map<std::string, std::vector<size_t>> remembered_;
  std::set<std::string> warnings_;
  std::string key_;
  std::string unwrapped_;
  std::string scratch_;
  std::string typed_;
  int64_t typed_line_ = -1;
};

}  // namespace

bool recognises(std::string_view text) {
  for (std::string_view line : split(text, '\n')) {
    // A continued line may end before its first flag.
    if (find_command(line) || names_driver(line) || (contains(line, "MIOpenDriver") && trim(line).ends_with('\\'))) {
      return true;
    }
  }
  return false;
}

void read(Input& input, ReadContext& reading) { LogReader(input, reading).read(); }

}  // namespace convrig::formats::miopen
