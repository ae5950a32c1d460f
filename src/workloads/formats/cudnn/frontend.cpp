#include "workloads/formats/cudnn/frontend.h"

#include <algorithm>
#include <map>

#include "support/io/json_text.h"
#include "support/io/passages.h"
#include "workloads/formats/cudnn/graph.h"
#include "workloads/formats/stated_sizes.h"

namespace convrig::formats::cudnn {
namespace {

// The frontend sorts its keys, so a graph starts with this one.
constexpr std::string_view kGraphMark = R"({"context":{)";
constexpr std::string_view kConvolutionTag = R"("tag":"CONV_)";
constexpr size_t kMostNodes = 1000;

struct Roles {
  std::string_view tag;
  Direction dir;
  std::string_view x, w, y;
};
constexpr Roles kRoles[] = {{"CONV_FPROP", Direction::fwd, "X", "W", "Y"},
                            {"CONV_DGRAD", Direction::bwd_data, "DX", "W", "DY"},
                            {"CONV_WGRAD", Direction::bwd_weight, "X", "DW", "DY"}};

class FrontendGraph {
 public:
  explicit FrontendGraph(std::string_view text)
      : nodes_(json::items(json::member(text, "nodes"))), context_(json::member(text, "context")) {
    if (nodes_.size() > kMostNodes) throw Refusal("the graph has more nodes than the limit of {}", kMostNodes);
    for (json::Cursor tensor(json::member(text, "tensors")); tensor.next();) {
      const auto list = [&](std::string_view key) {
        const std::string_view value = json::member(tensor.value(), key);
        constexpr size_t kLongestList = 256;
        return value.empty() || value.size() > kLongestList ? std::vector<int64_t>() : json::to_ints(value, key);
      };
      tensors_[tensor.key()] = {{list("dim"), list("stride"), "", std::string(tensor.key())},
                                json::unquoted(json::member(tensor.value(), "data_type"))};
    }
    for (const std::string_view node : nodes_) {
      if (!tag_of(node).starts_with("CONV_")) steps_.push_back(step_of(node));
    }
  }

  const std::vector<std::string_view>& nodes() const { return nodes_; }
  static std::string_view tag_of(std::string_view node) { return json::unquoted(json::member(node, "tag")); }

  Problem problem(std::string_view node, const Roles& roles, std::string& unread) const {
    const auto list = [&](std::string_view key) { return json::to_ints(json::member(node, key), key); };
    // Early versions have one padding for both ends.
    const bool has_both = !json::member(node, "pre_padding").empty();
    const std::string_view type = tensor_in(node, roles.dir == Direction::bwd_data ? roles.y : roles.x).type;
    const Convolution convolution{
        roles.dir,
        std::string(type.empty() ? json::unquoted(json::member(context_, "io_data_type")) : type),
        tensor_in(node, roles.x).tensor,
        tensor_in(node, roles.w).tensor,
        tensor_in(node, roles.y).tensor,
        list(has_both ? "pre_padding" : "padding"),
        list(has_both ? "post_padding" : "padding"),
        list("stride"),
        list("dilation")};
    Problem problem = problem_of(convolution);
    problem.set_layouts(problem.layout);
    unread = read_epilogue(steps_, convolution.y.id, problem);
    return problem;
  }

 private:
  struct Typed {
    Tensor tensor;
    std::string_view type;
  };

  const Typed* find(std::string_view node, std::string_view role) const {
    const std::string_view input = json::member(json::member(node, "inputs"), role);
    const auto found =
        tensors_.find(json::unquoted(input.empty() ? json::member(json::member(node, "outputs"), role) : input));
    return found != tensors_.end() ? &found->second : nullptr;
  }

  const Typed& tensor_in(std::string_view node, std::string_view role) const {
    if (const Typed* found = find(node, role)) return *found;
    throw Refusal("the graph does not describe the convolution's tensor {}", role);
  }

  Step step_of(std::string_view node) const {
    const auto number = [&](std::string_view key) { return to_real(json::member(node, key)); };
    Step step{
        .mode = std::string(tag_of(node) == "POINTWISE" ? json::unquoted(json::member(node, "mode")) : tag_of(node)),
        .lower_clip = number("relu_lower_clip"),
        .upper_clip = number("relu_upper_clip"),
        .slope = number("relu_lower_clip_slope"),
        .swish_beta = number("swish_beta")};
    for (const std::string_view role : {"IN_0", "IN_1", "IN_2"}) {
      if (const Typed* input = find(node, role)) step.inputs.push_back(input->tensor);
    }
    if (const Typed* output = find(node, "OUT_0")) step.output = output->tensor.id;
    return step;
  }

  std::vector<std::string_view> nodes_;
  std::string_view context_;
  std::map<std::string_view, Typed> tensors_;
  std::vector<Step> steps_;
};

void read_graph(const Passages::Passage& passage, const Input& input, DistinctProblems& problems,
                ReadContext& reading) {
  const std::string place = input.place(passage.line);
  try {
    const size_t length = json::value_length(passage.text);
    if (length == 0 && passage.is_whole) throw Refusal("the graph's JSON is cut off");
    if (length == 0) throw Refusal("the graph is larger than the limit of {} MiB", Passages::kMaxBytes >> 20);
    const FrontendGraph graph(passage.text.substr(0, length));
    for (const std::string_view node : graph.nodes()) {
      const Roles* roles = std::ranges::find(kRoles, FrontendGraph::tag_of(node), &Roles::tag);
      if (roles == std::end(kRoles) || !reading.next_item()) continue;
      try {
        std::string unread;
        problems.add({.problem = graph.problem(node, *roles, unread), .origin = place});
        if (!unread.empty()) reading.cannot_state(place, unread);
      } catch (const Refusal& refusal) {
        reading.refuse(place, refusal.what());
      }
    }
  } catch (const Refusal& refusal) {
    if (reading.next_item()) reading.refuse(place, refusal.what());
  }
}

}  // namespace

bool recognises_frontend(std::string_view text) {
  if (!contains(text, "\"context\"") && !contains(text, "\"tensors\"")) return false;
  const std::string dense = without_spaces(text);
  return contains(dense, kGraphMark) &&
         (contains(dense, kConvolutionTag) || contains(dense, "\"cudnn_frontend_version\""));
}

void read_frontend(Input& input, ReadContext& reading) {
  DistinctProblems problems(reading);
  Passages passages({kGraphMark},
                    [&](const Passages::Passage& passage) { read_graph(passage, input, problems, reading); });
  while (const auto line = input.next_line()) passages.add(*line, input.line_number());
  passages.end();
}

}  // namespace convrig::formats::cudnn
