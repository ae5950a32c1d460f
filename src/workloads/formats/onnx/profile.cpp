#include "workloads/formats/onnx/profile.h"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "core/problem_record.h"
#include "support/io/json_stream.h"
#include "support/io/json_text.h"
#include "workloads/formats/advice.h"
#include "workloads/formats/call_tally.h"
#include "workloads/formats/onnx/reader_process.h"

namespace convrig::formats::onnx {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExecutionSuffix = "_kernel_time";
constexpr size_t kMostProfiledCalls = 100'000;
constexpr size_t kLongestShapes = 4096;

// The model whose name is the profile's up to the first dot; of several, the one that shares most of its name.
std::string model_beside(const std::string& profile) {
  const fs::path folder = fs::path(profile).parent_path();
  const std::string name = fs::path(profile).filename().string();
  const std::string start = name.substr(0, name.find('.')) + '.';
  std::vector<std::string> models;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const std::string other = file.path().filename().string();
    if (other.starts_with(start) && other.ends_with(".onnx")) models.push_back(other);
  }
  if (models.size() > 1) {
    std::erase_if(models,
                  [&](const std::string& model) { return !name.starts_with(fs::path(model).stem().string() + '.'); });
  }
  if (models.empty()) {
    throw Error("{} is a profile of ONNX Runtime, which has no strides or pads; name its model with --onnx-model FILE",
                profile);
  }
  return (folder / *std::ranges::max_element(models, {}, &std::string::size)).string();
}

// [{"float":[1,16,23]},...].
std::vector<std::pair<std::string_view, Record::Integers>> typed_shapes(std::string_view list) {
  if (list.size() > kLongestShapes) throw Refusal("its shapes are longer than the limit of {} bytes", kLongestShapes);
  std::vector<std::pair<std::string_view, Record::Integers>> shapes;
  for (const std::string_view item : json::items(list)) {
    if (json::Cursor member(item); member.next())
      shapes.emplace_back(member.key(), json::to_ints(member.value(), "a size"));
  }
  if (shapes.empty()) throw Refusal("the profile has no shapes for it; record it with a newer ONNX Runtime");
  return shapes;
}

class ProfileReader {
 public:
  ProfileReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void take_event(std::string_view event, int64_t line) {
    if (!contains(event, "Conv")) return;
    try {
      const std::string_view name = json::unquoted(json::member(event, "name"));
      const std::string_view args = json::member(event, "args");
      const std::string_view op = json::unquoted(json::member(args, "op_name"));
      if (!name.ends_with(kExecutionSuffix) || !contains(op, "Conv") || contains(op, "Conver")) return;
      const size_t call = position_of(event, args, line);
      // On any other device, this is only the time that the host took to start it.
      const bool on_cpu = json::unquoted(json::member(args, "provider")) == "CPUExecutionProvider";
      executions_.push_back({to_real(json::member(event, "ts")).value_or(0),
                             on_cpu ? std::min(to_real(json::member(event, "dur")).value_or(0), 1e15) : 0, call});
    } catch (const Refusal& refusal) {
      if (reading_.next_item()) reading_.refuse(input_.place(line), refusal.what());
    }
  }

  void finish() {
    reading_.explain_emptiness(std::string(kOnnxRuntimeAdvice));
    if (executions_.empty()) return;
    ask_model();
    std::ranges::stable_sort(executions_, {}, &Execution::start_us);
    CallTally tally;
    for (const Execution& execution : executions_) {
      Call& call = calls_[execution.call];
      if (!reading_.next_item()) continue;
      if (call.times++ == 0 && call.answer.find("refusal") == nullptr)
        call.position = tally.position_of(entry_of(call));
      if (call.position) tally.count(*call.position, execution.time_us);
    }
    tally.add_to(reading_);
    for (const Call& call : calls_) {
      if (call.times == 0 || call.position) continue;
      reading_.refuse(fmt::format("{}: {} of {}", input_.place(call.line), counted(call.times, "call"),
                                  in_quotes(call.question.text("name"))),
                      call.answer.text("refusal"));
    }
  }

 private:
  // A node on inputs of one size.
  struct Call {
    Record question;
    int64_t line = 0;
    Record answer;
    int64_t times = 0;
    std::optional<size_t> position;  // In the tally.
  };
  struct Execution {
    double start_us;
    double time_us;
    size_t call;
  };

  size_t position_of(std::string_view event, std::string_view args, int64_t line) {
    const std::string_view inputs = json::member(args, "input_type_shape");
    const std::string_view outputs = json::member(args, "output_type_shape");
    const std::string name = json::to_string(json::member(event, "name"), "name");
    const std::string key = fmt::format("{}{}{}", name, inputs, outputs);
    if (const auto known = positions_.find(key); known != positions_.end()) return known->second;
    if (calls_.size() == kMostProfiledCalls)
      throw Error("{} has more distinct convolution calls than the limit of {}", input_.name(), kMostProfiledCalls);
    const auto shapes = typed_shapes(inputs);
    Record question;
    question.add_text("name", name.substr(0, name.size() - std::min(name.size(), kExecutionSuffix.size())));
    question.add_text("op", json::unquoted(json::member(args, "op_name")));
    question.add_text("type", shapes[0].first);
    question.add("input", shapes[0].second);
    question.add("output", typed_shapes(outputs)[0].second);
    if (shapes.size() > 1) question.add("second_input", shapes[1].second);
    question.add("has_vector", std::ranges::any_of(shapes, [](const auto& shape) { return shape.second.size() == 1; }));
    calls_.push_back({std::move(question), line});
    return positions_[key] = calls_.size() - 1;
  }

  void ask_model() {
    const ReadOptions& options = reading_.options();
    if (!options.follow_includes) throw Error("{} needs its model, and no other file is opened", input_.name());
    const std::string path = options.onnx_model.empty() ? model_beside(input_.name()) : options.onnx_model;
    Input model(path, open_file(path));
    const auto reader = start_reader(model, {"--profile"});
    const auto receive = [&] {
      reader->allow(kLongestSilence);
      Record record = reader->receive();
      if (record.find("error") != nullptr) throw Error("{}: {}", path, record.text("error"));
      return record;
    };
    try {
      receive();
      for (Call& call : calls_) {
        reader->send(call.question);
        call.answer = receive();
      }
    } catch (const process::Lost& lost) {
      throw Error("{}: the ONNX reader {}; the model may be damaged", path, lost.what());
    }
  }

  Entry entry_of(const Call& call) {
    Entry entry{.problem = problem_from_record(call.answer),
                .name = call.question.text("name"),
                .origin = input_.place(call.line)};
    entry.problem.epilogue = reading_.kept(entry.problem.epilogue);
    if (call.answer.find("unread") != nullptr)
      reading_.cannot_state(input_.name(),
                            "an activation that ONNX Runtime fused, which only the optimised model shows");
    if (call.answer.find("rounded") != nullptr)
      reading_.messages().warn(input_.name() +
                               ": its nchwc convolutions have their channels rounded up to a CPU's block");
    return entry;
  }

  Input& input_;
  ReadContext& reading_;
  std::deque<Call> calls_;
  std::unordered_map<std::string, size_t> positions_;
  std::vector<Execution> executions_;
};

}  // namespace

bool recognises_profile(std::string_view text) {
  text = json::document_in(text);
  return text.starts_with('[') && contains(text, "\"ph\"") &&
         (contains(text, "\"session_initialization\"") ||
          (contains(text, "_kernel_time\"") && contains(text, "\"op_name\"")));
}

void read_profile(Input& input, ReadContext& reading) {
  ProfileReader reader(input, reading);
  json::for_each_item(input, [&](std::string_view event, int64_t line) { reader.take_event(event, line); });
  reader.finish();
}

}  // namespace convrig::formats::onnx
