#include "workloads/capture/presets.h"

namespace convrig::capture {
namespace {

struct PresetPart {
  std::vector<std::string> models;
  zoo::Grid grid;
};

PresetPart image_part(Preset preset) {
  if (preset == Preset::small) {
    return {{"resnet18", "resnet34", "resnet50"}, {.batches = {1, 8}, .image_sizes = {{224, 224}, {256, 256}}}};
  }
  const std::vector<std::string> models{"alexnet",
                                        "densenet121",
                                        "densenet161",
                                        "googlenet",
                                        "mobilenet_v2",
                                        "mobilenet_v3_large",
                                        "mobilenet_v3_small",
                                        "resnet18",
                                        "resnet34",
                                        "resnet50",
                                        "shufflenet_v2_x1_0",
                                        "squeezenet1_0",
                                        "squeezenet1_1",
                                        "vgg11",
                                        "vgg16",
                                        "vgg19"};
  if (preset == Preset::half) {
    return {models, {.batches = {1, 8, 32}, .image_sizes = {{64, 64}, {224, 224}, {512, 512}, {224, 320}, {227, 227}}}};
  }
  const std::vector<zoo::ImageSize> sizes{{64, 64},   {128, 128}, {224, 224}, {256, 256}, {512, 512},
                                          {224, 320}, {320, 224}, {227, 227}, {299, 299}};
  return {models, {.batches = {1, 4, 8, 16, 32}, .image_sizes = sizes}};
}

PresetPart video_part(Preset preset) {
  if (preset == Preset::small) return {{"r3d_18"}, {.batches = {1, 4}, .frames = {8}, .image_sizes = {{112, 112}}}};
  const std::vector<std::string> models{"mc3_18", "r2plus1d_18", "r3d_18"};
  if (preset == Preset::half) {
    return {models, {.batches = {1, 4, 8}, .frames = {8, 16}, .image_sizes = {{112, 112}, {224, 224}, {224, 320}}}};
  }
  const std::vector<zoo::ImageSize> sizes{{112, 112}, {224, 224}, {256, 256}, {224, 320}, {320, 224}};
  return {models, {.batches = {1, 2, 4, 8}, .frames = {8, 16, 32}, .image_sizes = sizes}};
}

// CK skips the largest combinations.
bool is_skipped(const zoo::Input& input, bool is_video) {
  if (!is_video) return input.batch > 16 && input.height > 256;
  return (input.batch > 4 && input.frames > 16) || (input.batch > 2 && input.height > 224);
}

}  // namespace

std::vector<Run> runs_of(Preset preset) {
  std::vector<Run> runs;
  for (const bool is_video : {false, true}) {
    const PresetPart part = is_video ? video_part(preset) : image_part(preset);
    for (const std::string& model : part.models) {
      for (const zoo::Input& input : part.grid.inputs(is_video)) {
        if (!is_skipped(input, is_video)) runs.push_back({model, input});
      }
    }
  }
  return runs;
}

}  // namespace convrig::capture
