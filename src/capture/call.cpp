#include "capture/call.h"

#include <fmt/format.h>

#include "formats/pytorch/operation.h"

namespace convrig::capture {
namespace {

std::vector<int64_t> list_in(const Record& call, std::string_view key) {
  return call.integers(key).value_or(Record::Integers{});
}

}  // namespace

std::vector<Entry> entries_of_call(const Record& call) {
  formats::pytorch::NamedArguments arguments;
  for (const std::string key : {"input", "weight"}) {
    arguments[key] = {call.text("dtype"), list_in(call, key), list_in(call, key + "_strides")};
  }
  for (const char* key : {"stride", "padding", "dilation", "output_padding", "output_mask", "transposed", "groups"}) {
    arguments[key].values = list_in(call, key);
  }
  // By name, the arguments of an in-place operator are those of its plain form.
  std::string op = call.text("op");
  if (op.ends_with('_')) op.pop_back();

  formats::pytorch::Call read = formats::pytorch::call_of(op, arguments);
  if (call.flag("tf32").value_or(false)) read.layer.dtype = Dtype::tf32;
  std::vector<Entry> entries;
  for (const Direction dir : read.directions) {
    read.layer.dir = dir;
    entries.push_back({.problem = read.layer});
  }
  return entries;
}

std::string describe_call(const Record& call) {
  return fmt::format("{} of {} with a weight of {}", call.text("op"), fmt::join(list_in(call, "input"), "x"),
                     fmt::join(list_in(call, "weight"), "x"));
}

}  // namespace convrig::capture
