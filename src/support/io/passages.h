#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace convrig {

/// Cuts text at a format's marks, for formats in which white space and line ends mean nothing. Both are left out, so it
/// does not matter how the text was indented or wrapped.
class Passages {
 public:
  /// A longer passage is given in part.
  static constexpr size_t kMaxBytes = size_t{1} << 20;
  static constexpr size_t kBytesBefore = 1024;

  struct Passage {
    std::string_view before;  ///< Up to kBytesBefore.
    std::string_view text;    ///< From its mark to the next one.
    int64_t line = 0;         ///< Of its mark.
    bool starts_word = true;  ///< No letter, digit or underscore touches its mark.
    bool is_whole = true;     ///< It is within the limit.
  };
  using Take = std::function<void(const Passage&)>;

  /// Each mark is looked for as it stands. One that holds another must start with it.
  Passages(std::vector<std::string_view> marks, Take take) : marks_(std::move(marks)), take_(std::move(take)) {}

  void add(std::string_view line, int64_t number);
  /// Ends the open passage, and forgets what came before.
  void end();

 private:
  void give(size_t end, bool is_whole);
  void open(size_t position);
  void drop_until(size_t position);

  std::vector<std::string_view> marks_;
  Take take_;
  std::string text_;
  std::string follows_space_;  ///< A flag for each byte of text_.
  std::vector<std::pair<size_t, int64_t>> line_starts_;
  size_t start_ = std::string::npos;
  int64_t line_ = 0;
};

/// The length of what a bracket at the start of the text opens, with both brackets; 0 if it is not closed. It heeds
/// double quotes.
size_t bracketed_length(std::string_view text);
/// The parts between the commas that no bracket or double quote encloses. None for an empty text.
std::vector<std::string_view> split_arguments(std::string_view text);
std::string without_spaces(std::string_view text);

}  // namespace convrig
