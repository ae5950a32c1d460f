#include "workloads/formats/pytorch/error_report.h"

#include "support/io/passages.h"
#include "workloads/formats/cudnn/graph.h"
#include "workloads/formats/pytorch/module_call.h"
#include "workloads/formats/stated_sizes.h"

namespace convrig::formats::pytorch {
namespace {

// All text here is without white space.
constexpr std::string_view kScriptMark = "data=torch.randn([";
constexpr std::string_view kLayerMark = "net=torch.nn.";
constexpr std::string_view kParametersMark = "ConvolutionParams";
// No part of a report is longer, and what follows it may be any other output.
constexpr size_t kLongestPart = 2048;

Problem problem_of_script(std::string_view before, std::string_view script) {
  const size_t layer = script.find(kLayerMark);
  const Module module = parse_module(script.substr(layer + kLayerMark.size()));
  std::string_view data = script.substr(0, layer);
  const auto dtype = dtype_named_in(data);
  if (!dtype) throw Refusal("the script's data has no dtype that convrig reads");
  const auto sizes = take_sizes(data, module.layer.axes.size() + 2);
  if (!sizes) throw Refusal("the script's data does not have {} sizes", module.layer.axes.size() + 2);
  Problem problem = on_input(module, *sizes);
  problem.epilogue = {};  // The script's module has a bias whether or not the failed call had.
  constexpr std::string_view kFlag = "cudnn.allow_tf32=";
  const size_t flag = before.rfind(kFlag);
  const bool allows_tf32 = flag != std::string_view::npos && before.substr(flag + kFlag.size()).starts_with("True");
  problem.dtype = *dtype == Dtype::f32 && allows_tf32 ? Dtype::tf32 : *dtype;
  if (contains(script.substr(0, script.find("out=net(")), "channels_last")) problem.set_layouts(Layout::nhwc);
  return problem;
}

// The numbers after a key, with or without brackets. Empty if the key is missing.
std::vector<int64_t> numbers_after(std::string_view text, std::string_view key) {
  text = text_after(text, fmt::format("{}=", key)).value_or("");
  if (text.starts_with('[')) text.remove_prefix(1);
  // Each is followed by a comma or the bracket, and a number of later output is not.
  text = text.substr(0, text.substr(0, text.find_first_not_of("0123456789,") + 1).find_last_of(",]") + 1);
  return integers_between(text.substr(0, text.find(']')), ',', key);
}

cudnn::Tensor described_tensor(std::string_view parameters, std::string_view role) {
  std::string_view text = text_after(parameters, role).value_or("");
  text = text.substr(0, text.find("Descriptor"));
  return {numbers_after(text, "dimA"), numbers_after(text, "strideA"),
          contains(text, "CUDNN_TENSOR_NHWC") ? "CUDNN_TENSOR_NHWC" : ""};
}

// For a report whose script was not pasted.
Problem problem_of_parameters(std::string_view text) {
  cudnn::Convolution convolution{.x = described_tensor(text, "input:TensorDescriptor"),
                                 .w = described_tensor(text, "weight:FilterDescriptor"),
                                 .y = described_tensor(text, "output:TensorDescriptor")};
  const std::string_view type = text_after(text, "data_type=").value_or("");
  convolution.type = type.substr(0, type.find("padding="));
  // These always have three entries.
  const auto list = [&](std::string_view key) {
    std::vector<int64_t> values = numbers_after(text, key);
    values.resize(std::min(values.size(), std::max<size_t>(convolution.x.sizes.size(), 2) - 2));
    return values;
  };
  convolution.pad_begin = convolution.pad_end = list("padding");
  convolution.stride = list("stride");
  convolution.dilation = list("dilation");
  Problem problem = cudnn::problem_of(convolution);
  problem.set_layouts(problem.layout);
  if (problem.dtype == Dtype::f32 && contains(text, "allow_tf32=true")) problem.dtype = Dtype::tf32;
  return problem;
}

std::vector<Direction> failed_directions(std::string_view text) {
  if (contains(text, "Forwardalgorithm:")) return {Direction::fwd};
  if (contains(text, "Backwarddataalgorithm:")) return {Direction::bwd_data};
  if (contains(text, "Backwardfilteralgorithm:")) return {Direction::bwd_weight};
  return {kDirections.begin(), kDirections.end()};
}

bool is_script(std::string_view text) { return text.starts_with(kScriptMark) && contains(text, "net=torch.nn.Conv"); }
bool is_parameters(std::string_view text) {
  return text.starts_with(kParametersMark) && contains(text, "data_type=CUDNN_");
}

class ReportReader {
 public:
  ReportReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void read() {
    Passages passages({kScriptMark, kParametersMark}, [this](const Passages::Passage& passage) { take(passage); });
    while (const auto line = input_.next_line()) passages.add(*line, input_.line_number());
    passages.end();
    finish("");
  }

 private:
  void take(const Passages::Passage& passage) {
    const std::string_view text = passage.text.substr(0, kLongestPart);
    if (!is_parameters(text)) finish("");
    if (script_.empty()) line_ = passage.line;
    if (is_parameters(text)) return finish(text);
    if (!is_script(text)) return;
    before_ = passage.before;
    script_ = text;
    if (passage.text.size() > kLongestPart) finish("");
  }

  void finish(std::string_view parameters) {
    const std::string script = std::exchange(script_, {});
    if ((script.empty() && parameters.empty()) || !reading_.next_item()) return;
    try {
      // The script calls a type such as bfloat16 "unsupported", and an old one leaves the layout out.
      const bool by_parameters = script.empty() || (contains(script, "torch.unsupported") && !parameters.empty());
      Problem problem = by_parameters ? problem_of_parameters(parameters) : problem_of_script(before_, script);
      if (!by_parameters && contains(parameters, "tensor_format=CUDNN_TENSOR_NHWC")) problem.set_layouts(Layout::nhwc);
      const std::vector<int64_t> output = described_tensor(parameters, "output:TensorDescriptor").sizes;
      if (!output.empty()) require_output(problem, output);
      for (const Direction dir : failed_directions(parameters.empty() ? script : parameters)) {
        problem.dir = dir;
        problems_.add({.problem = problem, .origin = input_.place(line_)});
      }
      reading_.warn_if_unfinished(input_);
    } catch (const Refusal& refusal) {
      reading_.refuse(input_, line_, refusal.what());
    }
  }

  Input& input_;
  ReadContext& reading_;
  DistinctProblems problems_{reading_};
  std::string before_;
  std::string script_;
  int64_t line_ = 0;
};

}  // namespace

bool recognises_error_report(std::string_view text) {
  if (!contains(text, "torch.nn") && !contains(text, "CUDNN_")) return false;
  const std::string dense = without_spaces(text);
  const bool has_script = contains(dense, kScriptMark) && contains(dense, "net=torch.nn.Conv");
  return has_script || (contains(dense, kParametersMark) && contains(dense, "data_type=CUDNN_"));
}

void read_error_report(Input& input, ReadContext& reading) { ReportReader(input, reading).read(); }

}  // namespace convrig::formats::pytorch
