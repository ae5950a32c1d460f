#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The words of a MIOpenDriver command: its BASE, pairs of a flag and a value, and perhaps a remark.
namespace convrig::formats::miopen {

bool is_driver_flag(std::string_view word);

/// The last value given for each flag, which is known by its one-character name, as in the driver.
class Arguments {
 public:
  /// Reads up to the end of the text, a closing quote, a shell operator, a comment or a remark. Throws a Refusal.
  Arguments(std::string_view text, std::vector<std::string>& warnings);

  bool empty() const;
  std::string_view word(char flag) const { return values_[static_cast<unsigned char>(flag)]; }
  int64_t integer(char flag, int64_t otherwise) const;
  /// "-n (--batchsize)".
  static std::string label(char flag);

 private:
  std::array<std::string_view, 128> values_{};
};

/// How far the words after BASE are sound pairs of a flag and a value, or at the text's end the start of one.
struct Pairs {
  size_t end = 0;  ///< In the text.
  char last_flag = 0;
  size_t last_flag_start = 0;
  bool has_remark = false;
  bool is_sound = true;  ///< No flag follows the end.
  bool repeats_flag = false;
  std::bitset<128> flags;
};
Pairs pairs_in(std::string_view text);

}  // namespace convrig::formats::miopen
