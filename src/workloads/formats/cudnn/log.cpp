#include "workloads/formats/cudnn/log.h"

#include <algorithm>
#include <deque>

#include "support/io/continued_lines.h"
#include "workloads/formats/advice.h"
#include "workloads/formats/cudnn/block.h"

namespace convrig::formats::cudnn {
namespace {

constexpr std::string_view kHeading = "! CuDNN (v";
constexpr size_t kMostLoggingThreads = 10'000;
constexpr int64_t kFirstVersionWithTf32 = 8000;

// One execution can be logged by up to three functions. Only the first of these that a log has is counted.
enum class Function { execute_internal, execute, older_api, other };

struct Execution {
  std::vector<Entry> entries;
  std::string refusal;
  int64_t line = 0;
};

// The executions that one function logged: the distinct ones, and their order.
struct Executions {
  std::vector<Execution> distinct;
  std::unordered_map<std::string, uint32_t> positions;
  std::deque<uint32_t> order;
};

bool is_whole_line(std::string_view line) {
  line = trim(line);
  return line.ends_with("called:") || (line.ends_with(';') && contains(line, "val=")) || line.ends_with("_t:") ||
         line.ends_with("DESCRIPTOR:") || line.ends_with(").");
}

// The spaces within a line mean nothing, except after its mark.
Joint field_joint(std::string_view line, std::string_view next) {
  if (is_whole_line(line) || contains(next, "! ") || next.ends_with('!') || !contains(line, "!")) return Joint::none;
  return line.ends_with('!') ? Joint::space : Joint::nothing;
}

class ApiLogReader {
 public:
  ApiLogReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void read() {
    std::string joined;
    while (auto line = input_.next_line()) {
      // Most lines are fields of calls that do not matter.
      if (function_ == Function::other && line->starts_with("i!")) continue;
      const int64_t number = input_.line_number();
      if (!is_whole_line(*line)) {
        joined = *line;
        join_wrapped(input_, field_joint, joined);
        line = joined;
      }
      if (const size_t heading = line->find(kHeading); heading != std::string_view::npos) {
        if (function_ != Function::other) end_block("");
        if (line->substr(0, heading).ends_with('I')) begin_block(line->substr(heading + kHeading.size()), number);
      } else if (const size_t mark = line->find("i! ");
                 function_ != Function::other && mark != std::string_view::npos) {
        const std::string_view text = line->substr(mark + 2);
        trim(text).starts_with("Process=") ? end_block(text.substr(0, text.find("GPU="))) : block_.take_field(text);
      }
    }
    if (function_ != Function::other && block_.has_convolution(false)) {
      input_.give_up(fmt::format("the log is cut off in the call that starts at line {}", line_));
    }
    reading_.explain_emptiness(fmt::format("none was executed; {}", kCudnnAdvice));
    const auto* counted_ones = std::find_if(executions_.begin(), executions_.end(),
                                            [](const Executions& some) { return !some.order.empty(); });
    if (counted_ones != executions_.end()) add_to_reading(*counted_ones);
  }

 private:
  void begin_block(std::string_view heading, int64_t line) {
    const auto is = [&](std::string_view function) { return contains(heading, function); };
    std::optional<Direction> dir;
    if (is("cudnnConvolution")) {
      if (is("cudnnConvolutionForward(") || is("cudnnConvolutionBiasActivationForward(")) dir = Direction::fwd;
      if (is("cudnnConvolutionBackwardData(")) dir = Direction::bwd_data;
      if (is("cudnnConvolutionBackwardFilter(")) dir = Direction::bwd_weight;
    }
    function_ = dir                                  ? Function::older_api
                : is("cudnnBackendExecuteInternal(") ? Function::execute_internal
                : is("cudnnBackendExecute(")         ? Function::execute
                                                     : Function::other;
    if (function_ == Function::other) return;
    block_ = Block(dir, is("cudnnConvolutionBiasActivationForward("));
    line_ = line;
    version_ = to_integer(heading.substr(0, heading.find_first_not_of("0123456789"))).value_or(0);
  }

  // cudnnBackendExecute logs the whole graph, with both pads. The internal call that follows it on the same thread has
  // the TF32 flag, but no tensors where the engine is compiled at run time.
  void end_block(std::string_view thread) {
    const Function function = std::exchange(function_, Function::other);
    const auto graph = graphs_.find(thread);
    if (function == Function::execute_internal && graph != graphs_.end()) {
      const bool has_its_own = !graph->second.has_convolution(true);
      if (!has_its_own || block_.has_convolution(false)) note(function, has_its_own ? block_ : graph->second);
    } else if (block_.has_convolution(function != Function::execute_internal)) {
      note(function, block_);
    }
    if (graph != graphs_.end() && function != Function::older_api) graphs_.erase(graph);
    if (function == Function::execute && block_.has_convolution(true) && graphs_.size() < kMostLoggingThreads) {
      graphs_.emplace(thread, std::move(block_));
    }
  }

  void note(Function function, const Block& described) {
    Execution execution{.line = line_};
    std::string key;
    try {
      for (auto& [problem, unread] : described.layers()) {
        if (!unread.empty()) reading_.cannot_state(input_.name(), unread);
        const bool allows_tf32 = version_ >= kFirstVersionWithTf32 && block_.allows_tf32().value_or(false);
        if (problem.dtype == Dtype::f32 && allows_tf32) problem.dtype = Dtype::tf32;
        key += describe(problem) + block_.kernel() + ';';
        execution.entries.push_back({.problem = std::move(problem), .origin = input_.place(line_)});
        if (!block_.kernel().empty()) execution.entries.back().observed = {.kernel = block_.kernel()};
      }
    } catch (const Refusal& refusal) {
      key = execution.refusal = refusal.what();
    }
    Executions& some = executions_[static_cast<size_t>(function)];
    const auto [position, is_new] =
        some.positions.try_emplace(std::move(key), static_cast<uint32_t>(some.distinct.size()));
    if (is_new) some.distinct.push_back(std::move(execution));
    some.order.push_back(position->second);
  }

  void add_to_reading(const Executions& executions) {
    std::vector<int64_t> counts(executions.distinct.size());
    for (const uint32_t position : executions.order) counts[position] += reading_.next_item() ? 1 : 0;

    // Each layer's directions stand together. Of the kernels that a search tried, the one that ran most is kept.
    using Key = std::tuple<size_t, Direction, int64_t>;
    std::vector<std::pair<Key, Entry>> entries;
    std::unordered_map<Problem, size_t, ProblemHash> layers;
    for (size_t i = 0; i < counts.size(); ++i) {
      const Execution& execution = executions.distinct[i];
      if (counts[i] == 0) continue;
      if (!execution.refusal.empty())
        reading_.refuse(fmt::format("{}: {}", input_.place(execution.line), counted(counts[i], "call")),
                        execution.refusal);
      for (Entry entry : execution.entries) {
        Problem layer = entry.problem;
        layer.dir = Direction::fwd;
        layer.epilogue = {};
        entry.count = counts[i];
        const Key key{layers.try_emplace(std::move(layer), layers.size()).first->second, entry.problem.dir, -counts[i]};
        entries.emplace_back(key, std::move(entry));
      }
    }
    std::stable_sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    const auto is_tf32 = [](const auto& keyed) { return keyed.second.problem.dtype == Dtype::tf32; };
    if (std::any_of(entries.begin(), entries.end(), is_tf32)) {
      reading_.messages().warn(
          "float layers are read as tf32, since cuDNN allowed it; its log does not show PyTorch's allow_tf32=False, "
          "so give --dtype f32 for a program that set that");
    }
    for (auto& [key, entry] : entries) reading_.add(std::move(entry));
  }

  Input& input_;
  ReadContext& reading_;
  Function function_ = Function::other;
  Block block_;
  int64_t line_ = 0;
  int64_t version_ = 0;
  std::map<std::string, Block, std::less<>> graphs_;
  std::array<Executions, 3> executions_;
};

}  // namespace

bool recognises(std::string_view text) { return contains(text, "I! CuDNN (v"); }

void read(Input& input, ReadContext& reading) { ApiLogReader(input, reading).read(); }

}  // namespace convrig::formats::cudnn
