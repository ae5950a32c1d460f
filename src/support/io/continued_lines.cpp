#include "support/io/continued_lines.h"

#include "support/error.h"
#include "support/io/line_noise.h"
#include "support/text.h"

namespace convrig {
namespace {

// Each joint looks at all that came before it, so these bound the work.
constexpr size_t kLongestWrapped = size_t{16} << 10;
constexpr int kMostWraps = 100;

bool goes_on(std::string_view line) {
  line = trim(line);
  return line.ends_with('\\') || line.ends_with(" `");
}

// Lines that both start with # are one comment, or one command behind root's prompt.
std::string_view without_shared_hash(std::string_view line, std::string_view first) {
  const std::string_view text = trim(line);
  if (!text.starts_with('#') || !trim(first).starts_with('#')) return line;
  return text.substr(std::min(text.find_first_not_of("# \t"), text.size()));
}

void use_plain_spaces(std::string& text) {
  if (contains(text, kNoBreakSpace)) text = replaced(text, kNoBreakSpace, " ");
}

}  // namespace

bool join_wrapped(Input& input, const FindJoint& find_joint, std::string& text, size_t start) {
  bool is_certain = true;
  for (int wraps = 0; text.size() < kLongestWrapped; ++wraps) {
    const std::string_view line = trim(std::string_view(text).substr(start));
    const auto following = line.empty() ? std::nullopt : input.next_line();
    if (!following) break;
    // After a hyphen, what looks like a bullet or a prompt is the rest of a flag.
    const bool is_flag = line.ends_with('-') && trim(input.margin()).size() == 1 && !contains(input.margin(), ">");
    const std::string_view next = trim(is_flag ? input.whole_line() : without_shared_hash(*following, line));
    const Joint joint = next.empty() ? Joint::none : find_joint(line, next);
    if (joint == Joint::none) {
      input.put_back();
      break;
    }
    if (wraps == kMostWraps) return false;
    is_certain = is_certain && joint != Joint::doubtful;
    text.resize(static_cast<size_t>(line.data() - text.data()) + line.size());
    text.append(joint == Joint::nothing ? "" : " ").append(next);
    if (goes_on(text)) break;
  }
  return is_certain;
}

std::string_view ContinuedLines::continuation(std::string_view line) const {
  const std::string_view word = trim(line).substr(0, trim(line).find_first_of(" \t"));
  const bool is_argument = word.starts_with('-') || (rules_.is_argument != nullptr && rules_.is_argument(word));
  const bool is_quoted = contains(margin(), ">");
  if (trim(input_.margin()) == ">" && !is_quoted && !is_argument) return input_.whole_line();
  return without_shared_hash(line, text());
}

bool ContinuedLines::join_continued() {
  while (goes_on(text())) {
    joined_.resize(joined_.find_last_of("\\`"));
    const auto line = input_.next_line();
    if (!line) break;
    const std::string_view next = continuation(*line);
    if (rules_.glues != nullptr && rules_.glues(joined_, next)) {
      while (joined_.size() > margin_size_ && is_space(joined_.back())) joined_.pop_back();
    } else {
      joined_ += ' ';
    }
    joined_ += trim(next);
    if (joined_.size() > Input::kMaxLineBytes) {
      input_.give_up_on_long_line(first_line_);
      return false;
    }
    if (trim(next).empty()) break;
  }
  return true;
}

std::optional<std::string_view> ContinuedLines::next() {
  const auto line = input_.next_line();
  if (!line) return line;
  first_line_ = input_.line_number();
  joined_ = input_.whole_line();
  margin_size_ = input_.margin().size();
  is_certain_ = true;
  if (line->empty()) return line;
  if (contains(joined_, kNoBreakSpace)) {
    margin_size_ = replaced(margin(), kNoBreakSpace, " ").size();
    use_plain_spaces(joined_);
  }
  const size_t first_size = joined_.size();
  for (bool is_open = true; is_open;) {
    if (!join_continued()) return std::nullopt;
    const size_t size = joined_.size();
    if (rules_.wrapped && !join_wrapped(input_, rules_.wrapped, joined_, margin_size_)) is_certain_ = false;
    is_open = size != joined_.size() && goes_on(joined_);
  }
  if (joined_.size() != first_size) use_plain_spaces(joined_);
  return text();
}

void ContinuedLines::require_certain() const {
  if (!is_certain_) throw Refusal("{}", kDoubtfulWrap);
}

}  // namespace convrig
