#include "backends/native/plans/templates.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "backends/native/plans/kernel_source.h"
#include "backends/support.h"
#ifdef HAS_NVRTC_HEADER
#include "backends/native/module/compiler.h"
#endif

namespace convrig::native {
namespace {

// Between them they take every way of loading a tile.
std::vector<Layer> sample_layers(convrig_direction direction) {
  const Extent strided{.input = 56, .output = 28, .taps = 3, .stride = 2, .pad = 1};
  const Extent one_tap{.input = 14, .output = 14};
  const Extent same{.input = 20, .output = 20, .taps = 3, .pad = 1};
  const auto layer = [&](convrig_dtype dtype, int c, int k, int groups, Extent axis, bool planar, Extent depth = {}) {
    return Layer{direction, dtype, 8, c, k, groups, axis, axis, planar, planar && axis.taps > 1, planar, depth};
  };
  return {layer(CONVRIG_BF16, 3, 24, 1, strided, false),     layer(CONVRIG_F16, 48, 48, 48, strided, false),
          layer(CONVRIG_F32, 48, 48, 48, strided, true),     layer(CONVRIG_F16, 128, 128, 32, strided, true),
          layer(CONVRIG_BF16, 58, 116, 1, one_tap, false),   layer(CONVRIG_BF16, 240, 80, 1, one_tap, true),
          layer(CONVRIG_BF16, 16, 16, 16, same, true, same), layer(CONVRIG_F16, 32, 32, 1, same, true, same),
          layer(CONVRIG_TF32, 32, 32, 1, strided, true),     layer(CONVRIG_F16, 16, 16, 16, same, false, same),
          layer(CONVRIG_BF16, 32, 3, 1, same, true)};
}

class NativeTemplates : public testing::TestWithParam<convrig_direction> {};

TEST_P(NativeTemplates, ANameGivesBackTheKernelThatAnyGpuChose) {
  for (const Layer& layer : sample_layers(GetParam())) {
    const Gpu small{.multiprocessors = 28, .shared_bytes = 99 << 10, .has_wgmma = false};
    std::set<std::string> names;
    for (const KernelSource& kernel : kernels_for(layer, small, 3)) {
      EXPECT_TRUE(names.insert(kernel.name).second);
      for (const Launch& launch : kernel.launches) EXPECT_LE(launch.shared_bytes, small.shared_bytes);
      EXPECT_FALSE(kernel.wgmma);
      EXPECT_EQ(kernel_named(layer, kernel.name).value().constants, kernel.constants);
    }
    EXPECT_FALSE(kernel_named(layer, "eng0"));
  }
}

TEST_P(NativeTemplates, NvrtcCompilesThemForEachGeneration) {
#ifdef HAS_NVRTC_HEADER
  std::optional<backends::native::Compiler> compiler;
  try {
    compiler.emplace(nullptr);
  } catch (const backends::Failure& failure) {
    GTEST_SKIP() << failure.what();
  }
  // Each layer meets Hopper and one other GPU in turn.
  const std::vector<int> others =
      compiler->version().starts_with("NVRTC 12") ? std::vector{80, 86, 89} : std::vector{80, 86, 89, 100, 120};
  size_t turn = GetParam();
  for (const Layer& layer : sample_layers(GetParam())) {
    for (const int capability : {90, others[turn++ % others.size()]}) {
      const KernelSource kernel = kernels_for(layer, {.has_wgmma = capability == 90}, 1).front();
      const std::string code = compiler->compile(text_of(kernel), capability);
      for (const Launch& launch : kernel.launches)
        EXPECT_NE(code.find(std::string(".text.") + launch.function), std::string::npos);
    }
  }
  EXPECT_THROW(compiler->compile("not C++", 80), backends::Failure);
#else
  GTEST_SKIP() << "built without CUDA";
#endif
}

// Has 2^32 elements on its wider side. A sanitized build also sees any overflow among its tilings.
Layer video_layer(convrig_direction direction, int k, int groups, int taps) {
  const Extent axis{.input = 2048, .output = 2048, .taps = taps, .pad = taps / 2};
  const Extent depth{.input = 8, .output = 8, .taps = 3, .pad = 1};
  return {direction, CONVRIG_BF16, 1, 128, k, groups, axis, axis, true, true, true, depth};
}

TEST_P(NativeTemplates, TensorsPastAnIntHaveKernels) {
  const Extent wide{.input = 6000, .output = 6000, .taps = 3, .pad = 1};
  const Layer planes{GetParam(), CONVRIG_BF16, 1, 128, 128, 128, wide, wide, true, true, true};
  EXPECT_THAT(kernels_for(planes, {}, 1).front().constants, testing::HasSubstr("using Offset = long long;"));
  EXPECT_THAT(kernels_for(video_layer(GetParam(), 128, 128, 7), {}, 1).front().name, testing::StartsWith("toeplitz_"));
  EXPECT_THAT(kernels_for(video_layer(GetParam(), 3, 1, 3), {}, 1).back().name,
              testing::StartsWith(GetParam() == CONVRIG_FWD ? "scatter_" : "packed_"));
}

TEST(NativeKernels, AGradientWithTooManyPartialSumsIsNotBlamedOnItsFilter) {
  EXPECT_FALSE(kernels_for(video_layer(CONVRIG_FWD, 128, 1, 3), {}, 1).empty());
  EXPECT_THAT([] { kernels_for(video_layer(CONVRIG_BWD_WEIGHT, 128, 1, 3), {}, 1); },
              testing::ThrowsMessage<backends::Failure>(testing::HasSubstr("too many pixels")));
}

INSTANTIATE_TEST_SUITE_P(, NativeTemplates, testing::Values(CONVRIG_FWD, CONVRIG_BWD_DATA, CONVRIG_BWD_WEIGHT));

}  // namespace
}  // namespace convrig::native
