#include "workloads/formats/miopen/log.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "support/io/continued_lines.h"
#include "workloads/formats/advice.h"
#include "workloads/formats/miopen/command.h"
#include "workloads/formats/miopen/count_column.h"
#include "workloads/formats/miopen/fusion.h"
#include "workloads/formats/miopen/log_line.h"
#include "workloads/formats/miopen/wrapping.h"

namespace convrig::formats::miopen {
namespace {

// A log repeats a few commands, so each is parsed once. The bound is for a file in which nearly all differ.
constexpr size_t kMostRemembered = 20'000;
constexpr size_t kLongestRemembered = 1024;

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

// One of the library's own lines from its tag on, which is the same at each call. Empty for any other line.
std::string_view logged_part(std::string_view line) {
  const size_t tag = line.find("[LogCmd");
  const std::string_view prefix = line.substr(0, tag);
  return tag != std::string_view::npos && prefix.ends_with("Command ") && !contains(prefix, "conv") ? line.substr(tag)
                                                                                                    : "";
}

struct Tally {
  Entry entry;
  std::array<int64_t, 3> lines{};  // By Tag.

  // The execution lines; without any, the untagged commands; without any, 1: searches never add to a count.
  int64_t count() const { return lines[0] > 0 ? lines[0] : std::max<int64_t>(lines[1], 1); }
};

// What one of the library's own lines does: nothing, or a count for each of these tallies.
struct Outcome {
  std::vector<size_t> positions;
  Tag tag = Tag::execution;
};

// What a command that a person wrote has added to the tallies.
struct Counted {
  std::string text;
  int64_t line = 0;
  std::vector<size_t> positions;
  int64_t times = 0;
};

class LogReader {
 public:
  LogReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void read() {
    bool other_operations = false;
    while (const auto line = lines_.next()) {
      const std::string_view entry = lines_.is_certain() && !count_column_ ? logged_part(*line) : "";
      if (const auto known = entry.empty() ? entries_.end() : entries_.find(entry); known != entries_.end()) {
        latest_.reset();
        if (!known->second.positions.empty() && reading_.next_item())
          count(known->second.positions, known->second.tag, 1);
        continue;
      }
      outcome_.emplace();
      take_line(*line);
      if (!entry.empty() && outcome_) remember(entry);
      if (tallies_.empty() && !other_operations) other_operations = names_driver(*line);
    }
    reading_.explain_emptiness(other_operations ? "its MIOpenDriver commands are for other or fused operations"
                                                : std::string(kMiopenAdvice));
    for (Tally& tally : tallies_) {
      if (tally.lines == decltype(tally.lines){}) continue;  // It was withdrawn.
      tally.entry.count = tally.count();
      reading_.add(std::move(tally.entry));
    }
  }

 private:
  void remember(std::string_view entry) {
    if (entry.size() > kLongestRemembered) return;
    if (entries_.size() == kMostRemembered) entries_.clear();
    entries_.emplace(entry, *std::move(outcome_));
  }

  void count(const std::vector<size_t>& positions, Tag tag, int64_t times) {
    for (const size_t position : positions) {
      int64_t& lines = tallies_[position].lines[static_cast<size_t>(tag)];
      if (lines > std::numeric_limits<int64_t>::max() - times) throw Refusal("the count overflows 64 bits");
      lines += times;
    }
  }

  void take_line(std::string_view line) {
    if (trim(line).empty()) {
      if (std::exchange(table_has_rows_, false)) count_column_.reset();
      return;
    }
    const std::optional<Counted> above = std::exchange(latest_, std::nullopt);
    const std::string row = count_column_ ? count_column_->spaced(line) : "";
    if (count_column_) line = row;
    auto found = find_command(line);
    if (!found) {
      if (above && may_go_on_with(above->text, line)) withdraw(*above);
      if (auto column = CountColumn::of_header(lines_.text())) count_column_ = column;
      return take_fusion(line);
    }
    table_has_rows_ = count_column_.has_value();
    if (!count_column_ && starts_as_tallied(line)) {
      reading_.messages().warn(input_.name() +
                               ": the numbers before its commands are not read; if they are counts, put the line "
                               "'Count Command' above them");
    }
    if (found->tag == Tag::none && !lines_.margin().empty()) heed_margin(*found);
    if (found->tag == Tag::none && is_quoted_in_comment(line, *found)) {
      outcome_.reset();
      return reading_.messages().warn(lines_.place() + ": skipped a command that a comment quotes");
    }
    while (found) {
      // What has been parsed before is one command, and need not be searched for a second.
      const std::vector<size_t>* known = recall(*found);
      const std::string_view after = known != nullptr ? "" : split_off_next_command(*found);
      take(*found, after.empty() ? known : recall(*found));
      found = after.empty() ? std::nullopt : find_command(after);
    }
  }

  // A margin may be a tag, or a prompt, which no echo has.
  void heed_margin(FoundCommand& found) const {
    if (lines_.margin().find_first_of("$#%+") != std::string_view::npos) found.may_be_echo = false;
    const auto tagged = find_command(lines_.whole());
    if (tagged && tagged->tag != Tag::none) found = *tagged;
  }

  // The command's first part is often a valid command for another problem.
  void withdraw(const Counted& counted) {
    for (const size_t position : counted.positions)
      tallies_[position].lines[static_cast<size_t>(Tag::none)] -= counted.times;
    reading_.refuse(
        input_.place(counted.line),
        fmt::format("it may go on with the flags on line {}; join the two, or remove that line", lines_.first_line()));
  }

  void take_fusion(std::string_view line) {
    const auto found = find_fusion(line);
    if (!found) return;
    if (reading_.options().fused) return take(*found, recall(*found));
    reading_.messages().warn(input_.name() + ": its CBAInfer lines are passed over; --fused reads them");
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
    const bool is_first = outcome_ && outcome_->positions.empty();
    outcome_.reset();
    if (is_echo(found) || !reading_.next_item()) return;
    try {
      lines_.require_certain();
      if (known == nullptr) {
        if (remembered_.size() == kMostRemembered) remembered_.clear();
        known = &remembered_.emplace(key_, tallies_of(found)).first->second;
      }
      const int64_t times = count_column_ ? count_column_->count_in(lines_.text()) : 1;
      count(*known, found.tag, times);
      if (is_first && found.tag != Tag::none) outcome_ = {*known, found.tag};
      if (found.tag != Tag::none) return;
      latest_ = {std::string(found.text), lines_.first_line(), *known, times};
      reading_.warn_if_unfinished(input_);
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
  ContinuedLines lines_{input_, {.wrapped = command_joint}};
  ReadContext& reading_;
  std::vector<Tally> tallies_;
  std::unordered_map<Problem, size_t, ProblemHash> positions_;
  std::unordered_map<std::string, std::vector<size_t>> remembered_;
  std::unordered_map<std::string, Outcome, TextHash, std::equal_to<>> entries_;  // By a line's logged_part.
  std::optional<Outcome> outcome_;  // The latest line's, unless that may be different the next time.
  std::set<std::string> warnings_;
  std::string key_;
  std::optional<CountColumn> count_column_;  // Until an empty line below its rows.
  bool table_has_rows_ = false;
  std::optional<Counted> latest_;  // Until a line that is not empty follows.
  std::string typed_;
  int64_t typed_line_ = -1;
};

}  // namespace

bool recognises(std::string_view text) {
  if (!contains(text, "MIOpenDriver") && !contains(text, " -")) return false;
  Input input("", open_view(text));
  for (ContinuedLines lines(input, {.wrapped = command_joint}); const auto line = lines.next();) {
    if (find_command(*line) || names_driver(*line)) return true;
  }
  return false;
}

void read(Input& input, ReadContext& reading) { LogReader(input, reading).read(); }

}  // namespace convrig::formats::miopen
