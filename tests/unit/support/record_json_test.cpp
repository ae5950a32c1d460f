#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "support/error.h"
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

TEST(RecordJson, ReadsPastAByteOrderMarkAndNoFurtherThanItsText) {
  EXPECT_EQ(record_from_json("\xEF\xBB\xBF{\"a\\tb\":\"c\\u0000d\"}").text("a\tb"), std::string("c\0d", 3));
  const std::string_view json = R"({"a":"b\u0041"})";
  for (size_t size = 0; size < json.size(); ++size) EXPECT_THROW(record_from_json(json.substr(0, size)), Refusal);
}

}  // namespace
}  // namespace convrig
