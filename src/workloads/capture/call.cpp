#include "workloads/capture/call.h"

#include <fmt/format.h>

#include "workloads/formats/pytorch/operation.h"

namespace convrig::capture {
namespace {

std::vector<int64_t> list_in(const Record& call, std::string_view key) {
  return call.integers(key).value_or(Record::Integers{});
}

}  // namespace

std::vector<Entry> entries_of_call(const Record& call) {
  formats::pytorch::Call read = formats::pytorch::call_of(call.text("op"), formats::pytorch::reported_arguments(call));
  if (call.flag("tf32").value_or(false)) read.layer.dtype = Dtype::tf32;
  std::vector<Entry> entries;
  for (const Direction dir : read.directions) {
    read.layer.dir = dir;
    read.layer.epilogue = read.epilogue.in(dir);
    entries.push_back({.problem = read.layer});
  }
  return entries;
}

std::string describe_call(const Record& call) {
  return fmt::format("{} of {} with a weight of {}", call.text("op"), fmt::join(list_in(call, "input"), "x"),
                     fmt::join(list_in(call, "weight"), "x"));
}

}  // namespace convrig::capture
