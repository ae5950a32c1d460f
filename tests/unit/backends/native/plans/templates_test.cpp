#include "backends/native/plans/templates.h"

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
  const auto layer = [&](Family family, convrig_dtype dtype, int c, int k, int groups, Extent axis, bool planar) {
    return Layer{family, direction, dtype, 8, c, k, groups, axis, axis, planar, planar && axis.taps > 1, planar};
  };
  return {layer(Family::stem, CONVRIG_BF16, 3, 32, 1, strided, false),
          layer(Family::depthwise, CONVRIG_F16, 48, 48, 48, strided, false),
          layer(Family::depthwise, CONVRIG_F32, 48, 48, 48, strided, true),
          layer(Family::grouped, CONVRIG_F16, 128, 128, 32, strided, true),
          layer(Family::unaligned, CONVRIG_BF16, 58, 116, 1, one_tap, false),
          layer(Family::pointwise, CONVRIG_BF16, 240, 80, 1, one_tap, true)};
}

class NativeTemplates : public testing::TestWithParam<convrig_direction> {};

TEST_P(NativeTemplates, ANameGivesBackTheKernelThatAnyGpuChose) {
  for (const Layer& layer : sample_layers(GetParam())) {
    const Gpu small{.multiprocessors = 28, .shared_bytes = 99 << 10};
    std::set<std::string> names;
    for (const Program& program : programs_for(layer, small, 3)) {
      EXPECT_TRUE(names.insert(program.name).second);
      EXPECT_LE(program.convolve.shared_bytes, small.shared_bytes);
      EXPECT_EQ(program_named(layer, program.name).value().constants, program.constants);
    }
    EXPECT_FALSE(program_named(layer, "eng0"));
  }
}

TEST_P(NativeTemplates, NvrtcCompilesThemForAmpereAndHopper) {
#ifdef HAS_NVRTC_HEADER
  std::optional<backends::native::Compiler> compiler;
  try {
    compiler.emplace(nullptr);
  } catch (const backends::Failure& failure) {
    GTEST_SKIP() << failure.what();
  }
  for (const Layer& layer : sample_layers(GetParam())) {
    const Program program = programs_for(layer, {}, 1).front();
    for (const int capability : {80, 90}) {
      const std::string code = compiler->compile(source_of(program, templates::kPrimitives), capability);
      EXPECT_NE(code.find(program.sum.blocks > 0 ? ".text.add_partial_sums" : ".text.convolve"), std::string::npos);
    }
  }
  EXPECT_THROW(compiler->compile("not C++", 80), backends::Failure);
#else
  GTEST_SKIP() << "built without CUDA";
#endif
}

INSTANTIATE_TEST_SUITE_P(, NativeTemplates, testing::Values(CONVRIG_FWD, CONVRIG_BWD_DATA, CONVRIG_BWD_WEIGHT));

}  // namespace
}  // namespace convrig::native
