#include "support/io/json_text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "problems.h"
#include "support/record.h"

namespace convrig::json {
namespace {

std::string pick_json(int depth) {
  const int64_t kind = depth == 0 ? 0 : pick(depth > 3 ? 2 : 0, 3);
  const auto pick_string = [] {
    std::string text;
    for (int64_t i = pick(0, 6); i > 0; --i)
      text += *rc::gen::element<std::string>("{", "]", "}", "\"", "\\", "some words");
    return json_string(text);
  };
  if (kind >= 2) return kind == 2 ? pick_string() : "-1.5e3";
  std::vector<std::string> items(static_cast<size_t>(pick(0, 4)));
  for (std::string& item : items) item = (kind == 0 ? pick_string() + ": " : "") + pick_json(depth + 1);
  return (kind == 0 ? "{" : "[") + join(items, pick(0, 1) == 0 ? "," : ",\n  ") + (kind == 0 ? "}" : "]");
}

RC_GTEST_PROP(JsonExtent, FindsTheEndHoweverTheTextArrives, ()) {
  const std::string value = pick_json(0);
  const std::string text = value + ",\n" + pick_json(0) + std::string(64, '\n');
  Extent extent('{');
  size_t length = 0;
  for (size_t size = 0; length == 0 && size < text.size();) {
    size = std::min(text.size(), size + static_cast<size_t>(pick(1, 200)));
    length = extent.find_end(std::string_view(text).substr(0, size));
  }
  RC_ASSERT(length == value.size());
  RC_ASSERT(extent.line_ends() == std::count(value.begin(), value.end(), '\n'));
}

}  // namespace
}  // namespace convrig::json
