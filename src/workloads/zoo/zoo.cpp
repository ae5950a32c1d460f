#include "workloads/zoo/zoo.h"

#include <algorithm>

#include "workloads/zoo/families.h"
#include "workloads/zoo/spelling.h"

namespace convrig::zoo {
namespace {

// A family's description with its parameters filled in.
template <auto family, auto... parameters>
void member(const Module& net, Features input) {
  family(net, std::move(input), parameters...);
}

constexpr std::array kVgg11{1, 1, 2, 2, 2};
constexpr std::array kVgg13{2, 2, 2, 2, 2};
constexpr std::array kVgg16{2, 2, 3, 3, 3};
constexpr std::array kVgg19{2, 2, 4, 4, 4};
constexpr Stages kResnet50{3, 4, 6, 3};
constexpr Stages kResnet101{3, 4, 23, 3};

constexpr Model kModels[] = {
    {"alexnet", alexnet},
    {"vgg11", member<vgg, kVgg11, false>},
    {"vgg11_bn", member<vgg, kVgg11, true>},
    {"vgg13", member<vgg, kVgg13, false>},
    {"vgg13_bn", member<vgg, kVgg13, true>},
    {"vgg16", member<vgg, kVgg16, false>},
    {"vgg16_bn", member<vgg, kVgg16, true>},
    {"vgg19", member<vgg, kVgg19, false>},
    {"vgg19_bn", member<vgg, kVgg19, true>},
    {"resnet18", member<resnet, Stages{2, 2, 2, 2}, kBasicBlocks>},
    {"resnet34", member<resnet, Stages{3, 4, 6, 3}, kBasicBlocks>},
    {"resnet50", member<resnet, kResnet50, Bottleneck{1, 64}>},
    {"resnet101", member<resnet, kResnet101, Bottleneck{1, 64}>},
    {"resnet152", member<resnet, Stages{3, 8, 36, 3}, Bottleneck{1, 64}>},
    {"resnext50_32x4d", member<resnet, kResnet50, Bottleneck{32, 4}>},
    {"resnext101_32x8d", member<resnet, kResnet101, Bottleneck{32, 8}>},
    {"resnext101_64x4d", member<resnet, kResnet101, Bottleneck{64, 4}>},
    {"wide_resnet50_2", member<resnet, kResnet50, Bottleneck{1, 128}>},
    {"wide_resnet101_2", member<resnet, kResnet101, Bottleneck{1, 128}>},
    {"densenet121", member<densenet, 32, Stages{6, 12, 24, 16}>},
    {"densenet161", member<densenet, 48, Stages{6, 12, 36, 24}>},
    {"densenet169", member<densenet, 32, Stages{6, 12, 32, 32}>},
    {"densenet201", member<densenet, 32, Stages{6, 12, 48, 32}>},
    {"inception_v3", inception_v3},
    {"googlenet", googlenet},
    {"shufflenet_v2_x0_5", member<shufflenet_v2, Stages{48, 96, 192, 1024}>},
    {"shufflenet_v2_x1_0", member<shufflenet_v2, Stages{116, 232, 464, 1024}>},
    {"shufflenet_v2_x1_5", member<shufflenet_v2, Stages{176, 352, 704, 1024}>},
    {"shufflenet_v2_x2_0", member<shufflenet_v2, Stages{244, 488, 976, 2048}>},
    {"mobilenet_v2", mobilenet_v2},
    {"mobilenet_v3_large", mobilenet_v3_large},
    {"mobilenet_v3_small", mobilenet_v3_small},
    {"mnasnet0_5", member<mnasnet, 50>},
    {"mnasnet0_75", member<mnasnet, 75>},
    {"mnasnet1_0", member<mnasnet, 100>},
    {"mnasnet1_3", member<mnasnet, 130>},
    {"squeezenet1_0", squeezenet1_0},
    {"squeezenet1_1", squeezenet1_1},
    {"r3d_18", member<video_resnet18, VideoConv::full, VideoConv::full>, true},
    {"mc3_18", member<video_resnet18, VideoConv::full, VideoConv::spatial>, true},
    {"r2plus1d_18", member<video_resnet18, VideoConv::factorised, VideoConv::factorised>, true},
};

}  // namespace

std::vector<int64_t> Model::input_shape(const Input& input) const {
  if (is_video) return {input.batch, input.channels, input.frames, input.height, input.width};
  return {input.batch, input.channels, input.height, input.width};
}

std::vector<int64_t> Model::output_shape(const Input& input) const {
  constexpr int64_t kImageNetClasses = 1000;
  constexpr int64_t kKineticsClasses = 400;
  return {input.batch, is_video ? kKineticsClasses : kImageNetClasses};
}

std::vector<Entry> Model::layers(const Input& input) const {
  const std::vector<int64_t> shape = input_shape(input);
  std::vector<Entry> entries;
  describe(Module(input.batch, entries), {input.channels, {shape.begin() + 2, shape.end()}});
  for (Entry& entry : entries) entry.origin = name;
  entries.front().first_layer_count = 1;
  return entries;
}

std::span<const Model> all_models() { return kModels; }

const Model* find_model(std::string_view name) {
  const auto* found =
      std::find_if(std::begin(kModels), std::end(kModels), [&](const Model& model) { return model.name == name; });
  return found == std::end(kModels) ? nullptr : found;
}

std::string suggest_model(std::string_view misspelt, const std::vector<std::string>& others) {
  std::vector<std::string_view> names;
  for (const Model& model : kModels) names.push_back(model.name);
  for (const std::string& other : others) {
    if (find_model(other) == nullptr) names.emplace_back(other);
  }
  const std::vector<std::string_view> closest = closest_names(misspelt, names);
  return closest.empty() ? "" : fmt::format("did you mean {}?", join(closest, " or "));
}

}  // namespace convrig::zoo
