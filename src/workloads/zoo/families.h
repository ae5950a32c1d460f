#pragma once

#include "workloads/zoo/module.h"

// One description for each family, up to its last convolution or pool. Where torchvision departs from the paper, these
// follow torchvision. Auxiliary classifiers are left out, as in eval mode.
namespace convrig::zoo {

/// A number for each of a network's four stages.
using Stages = std::array<int, 4>;

void alexnet(const Module& net, Features x);
void vgg(const Module& net, Features x, const std::array<int, 5>& depths, bool batch_norm);
void squeezenet1_0(const Module& net, Features x);
void squeezenet1_1(const Module& net, Features x);

struct Bottleneck {
  int64_t groups = 1;
  int64_t group_width = 64;  ///< In the first stage.
};
/// No bottleneck: each block is two 3x3 layers.
inline constexpr Bottleneck kBasicBlocks{0, 0};
void resnet(const Module& net, Features x, const Stages& depths, const Bottleneck& bottleneck);
void densenet(const Module& net, Features x, int64_t growth, const Stages& depths);

void googlenet(const Module& net, Features x);
void inception_v3(const Module& net, Features x);

void mobilenet_v2(const Module& net, Features x);
void mobilenet_v3_large(const Module& net, Features x);
void mobilenet_v3_small(const Module& net, Features x);
void mnasnet(const Module& net, Features x, int64_t width_percent);
void shufflenet_v2(const Module& net, Features x, const Stages& channels);

enum class VideoConv { full, spatial, factorised };
void video_resnet18(const Module& net, Features x, VideoConv first_stage, VideoConv later_stages);

}  // namespace convrig::zoo
