#include "workloads/formats/pytorch/replay_ir.h"

#include <set>

#include "support/io/json_stream.h"
#include "support/io/json_text.h"
#include "workloads/formats/pytorch/operation.h"
#include "workloads/formats/pytorch/traced_calls.h"

namespace convrig::formats::pytorch {
namespace {

NamedArguments replay_arguments(std::string_view replay_ir) {
  NamedArguments arguments;
  for (const std::string_view list : {"list_pos_args", "list_kwargs"}) {
    for (const std::string_view item : json::items(json::member(replay_ir, list))) {
      const std::string key = json::to_string(json::member(item, "arg_name"), "arg_name");
      const std::string_view value = json::member(item, "value");
      Argument& argument = arguments[key == "self" || key == "X" ? "input"
                                     : key == "W"                ? "weight"
                                     : key == "B"                ? "bias"
                                                                 : key];
      if (value.starts_with('{')) {
        argument.dtype = json::unquoted(json::member(value, "dtype"));
        argument.sizes = values_in(json::member(value, "shape"));
        argument.strides = values_in(json::member(value, "strides"));
      } else {
        argument.values = values_in(json::unquoted(value));
      }
    }
  }
  return arguments;
}

class ReplayReader {
 public:
  ReplayReader(const Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void take(std::string_view operation, int64_t line) {
    bool is_counted = false;
    try {
      const std::string op = json::to_string(json::member(operation, "op_name"), "op_name");
      if (level_of(op) == Level::none) {
        ++others_[op];
        return;
      }
      is_counted = true;
      if (reading_.next_item()) add(op, operation, line);
    } catch (const Refusal& refusal) {
      if (is_counted || reading_.next_item()) reading_.refuse(input_.place(line), refusal.what());
    }
  }

  void summarise() {
    constexpr size_t kMostNamed = 5;
    std::vector<std::string> skipped;
    int64_t total = 0;
    for (const auto& [op, count] : others_) {
      total += count;
      if (skipped.size() <= kMostNamed) skipped.push_back(skipped.size() < kMostNamed ? op : "...");
    }
    if (total > 0) {
      reading_.messages().say(fmt::format("{}: skipped {} with no convolution ({})", input_.name(),
                                          counted(total, "operation"), join(skipped, ", ")));
    }
    if (bias_only_ > 0) {
      reading_.messages().say(fmt::format("{}: skipped {} for a bias's gradient alone", input_.name(),
                                          counted(bias_only_, "backward operation")));
    }
    if (forward_levels_.size() > 1) {
      reading_.messages().warn(input_.name() +
                               " mixes levels, such as aten::convolution and a back end's operation; a call that is "
                               "listed at both counts twice");
    }
  }

 private:
  void add(const std::string& op, std::string_view operation, int64_t line) {
    json::require_unwrapped(operation);
    const Call call = call_of(op, replay_arguments(json::member(operation, "replay_ir")));
    Entry entry{.problem = call.layer, .origin = input_.place(line), .pytorch_op = op};
    if (const auto count = json::member(operation, "count"); !count.empty()) entry.count = json::to_int(count, "count");
    if (entry.count < 1) throw Refusal("count is {}; it must be at least 1", entry.count);
    if (const auto rank = json::member(json::member(operation, "metadata"), "priority_rank"); !rank.empty()) {
      entry.priority_rank = json::to_int(rank, "priority_rank");
    }
    for (const Direction dir : call.directions) {
      entry.problem.dir = dir;
      entry.problem.epilogue = call.epilogue.in(dir);
      reading_.add(entry);
      if (dir == Direction::fwd) forward_levels_.insert(level_of(op));
    }
    if (!call.unread.empty()) reading_.cannot_state(entry.origin, call.unread);
    if (call.directions.empty()) ++bias_only_;
    if (!call.has_strides) warn_of_missing_strides(input_, reading_);
    if (contains(op, "cudnn") && call.layer.dtype == Dtype::f32 && call.allow_tf32.value_or(true)) {
      warn_of_unknown_gpu(input_, reading_);
    }
  }

  const Input& input_;
  ReadContext& reading_;
  std::map<std::string, int64_t> others_;
  int64_t bias_only_ = 0;
  std::set<Level> forward_levels_;
};

}  // namespace

bool recognises_replay_ir(std::string_view text) {
  text = json::document_in(text);
  return contains(text, R"("op_name")") && contains(text, R"("replay_ir")");
}

void read_replay_ir(Input& input, ReadContext& reading) {
  ReplayReader reader(input, reading);
  json::for_each_item(input, [&](std::string_view operation, int64_t line) { reader.take(operation, line); });
  reader.summarise();
}

}  // namespace convrig::formats::pytorch
