#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "support/record.h"

namespace convrig {
namespace {

// Stores are keyed by this text, so it may never change.

TEST(RecordJson, KeepsItsSpellingOfEveryKindOfValue) {
  Record record;
  record.add("flag", true);
  record.add("integer", INT64_MIN);
  record.add("whole", 2.0);
  record.add("small", 1e-7);
  record.add("nan", std::nan(""));
  record.add("integers", Record::Integers{1, -2});
  record.add("texts", Record::Texts{"", "a/b"});
  record.add("other", Record::Other{});
  record.add_text("k\ty", "\\n \\uABCD \"\x7F");
  EXPECT_EQ(to_json(record),
            R"({"flag":true,"integer":-9223372036854775808,"whole":2,"small":1e-07,"nan":null,"integers":[1,-2],)"
            R"("texts":["","a/b"],"other":null,"k\u0009y":"\\n \\uABCD \")"
            "\x7F\"}");
}

TEST(RecordJson, SpellsEachControlCharacterWithFourSmallDigits) {
  for (int code = 0; code < 0x20; ++code) {
    EXPECT_EQ(json_string(std::string{static_cast<char>(code), 'B'}), fmt::format("\"\\u{:04x}B\"", code));
  }
}

}  // namespace
}  // namespace convrig
