// Each fault is laid at the door of the kernel that has it, and of no other.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "harness/check/checker.h"
#include "harness/check/host/ops.h"
#include "harness/trial/adapter.h"
#include "problems.h"

namespace convrig::check {
namespace {

using testing::StartsWith;
using Spoil = std::function<void(const Operands& operands, void* workspace)>;

constexpr int64_t kPositions = 32;
constexpr int64_t kWorkspace = 64;

// Each output is the sum over the channels at its position.
Problem sum_of_channels(Dtype dtype, int64_t channels) {
  return {.dtype = dtype, .n = 1, .c = channels, .k = 1, .axes = {{.input = kPositions}}};
}

struct Flaws {
  double excess = 0;
  double factor = 1;
  int64_t dropped_channel = -1;
  Spoil afterwards;
};

trial::Launch kernel_with(const Flaws& flaws) {
  return [flaws](const Operands& operands, void* workspace) {
    const auto& [x, w, y, bias, residual] = operands;
    for (int64_t position = 0; position < kPositions; ++position) {
      double sum = 0;
      double squares = 0;
      for (int64_t c = 0; c < w.elements(); ++c) {
        const double term =
            load_value(x.data, x.element, c * kPositions + position) * double{load_value(w.data, w.element, c)};
        sum += c == flaws.dropped_channel ? 0 : term;
        squares += term * term;
      }
      store_value(y.data, y.element, position,
                  static_cast<float>(sum * flaws.factor + flaws.excess * std::sqrt(squares)));
    }
    if (flaws.afterwards) flaws.afterwards(operands, workspace);
  };
}

class Trial {
 public:
  Trial(const Problem& problem, Dtype runs_as, const std::vector<Flaws>& kernels)
      : buffers(arena_, problem, true), results(kernels.size()) {
    trial::Conversion conversion{problem, ""};
    conversion.problem.dtype = runs_as;
    for (const Flaws& flaws : kernels)
      kernels_.push_back(trial::adapted(problem, conversion, kernel_with(flaws), kWorkspace, ops_));
    for (size_t i = 0; i < kernels.size(); ++i) candidates_.push_back({&kernels_[i], &results[i]});
    admit(buffers, candidates_);
    verify(buffers, candidates_, false);
  }

  void check_first_again() {
    verify_again(buffers, candidates_[0],
                 [&] { kernels_[0].launch(buffers.operands(), buffers.scratch_of(kernels_[0])); });
  }

 private:
  HostOps ops_;
  Arena arena_{ops_};
  std::vector<Kernel> kernels_;
  std::vector<Candidate> candidates_;

 public:
  TestBuffers buffers;
  std::vector<Result> results;
};

char* end_of(const Tensor& tensor) { return static_cast<char*>(tensor.data) + tensor.bytes(); }

// The reference lies in the first pages after the output's guard zone, or a guard zone further for each later part.
void write_into_reference(const Operands& operands, int part) {
  const int64_t guard = HostOps().allowance().guard_bytes;
  std::memset(end_of(operands[kY]) + guard, 0x41, static_cast<size_t>((2 * guard + 4096) * (part + 1)));
}

TEST(Blame, UnwrittenWorkspaceCopiedPastTheOutputIsSeen) {
  const Spoil copy_padding = [](const Operands& operands, void* workspace) {
    std::memcpy(end_of(operands[kY]), workspace, kWorkspace);
  };
  const Trial trial(sum_of_channels(Dtype::f32, 4), Dtype::f32, {{.afterwards = copy_padding}, {}});
  EXPECT_THAT(trial.results[0].message, StartsWith("write after the output"));
  EXPECT_EQ(trial.results[1].verdict, Verdict::exact);
}

TEST(Blame, AConvertedInputMayNotBeChangedEither) {
  const auto changing = [](Role role) {
    return Flaws{.afterwards = [role](const Operands& operands, void*) { end_of(operands[role])[-1] ^= 1; }};
  };
  const Trial trial(sum_of_channels(Dtype::f16, 4), Dtype::f32, {changing(kX), changing(kW), {}});
  EXPECT_THAT(trial.results[0].message, StartsWith("changed input"));
  EXPECT_THAT(trial.results[1].message, StartsWith("changed input"));
  EXPECT_EQ(trial.results[2].verdict, Verdict::exact);
}

TEST(Blame, AWriteIntoTheReferenceCondemnsOnlyItsWriter) {
  const Spoil wild = [](const Operands& operands, void*) { write_into_reference(operands, 0); };
  Trial trial(sum_of_channels(Dtype::f32, 4), Dtype::f32, {{}, {.afterwards = wild}, {}});
  EXPECT_THAT(trial.results[1].message, StartsWith("write far outside its buffers"));
  EXPECT_EQ(trial.results[2].verdict, Verdict::exact);

  // As another kernel might while it is timed.
  write_into_reference(trial.buffers.operands(), 1);
  trial.check_first_again();
  EXPECT_EQ(trial.results[0].verdict, Verdict::exact);
}

TEST(Blame, ImprecisionWithinTheLimitIsNoWrongIndex) {
  for (const auto& [dtype, excess] : {std::pair{Dtype::f16, 0.03}, {Dtype::bf16, 0.15}}) {
    const Trial trial(sum_of_channels(dtype, 2500), dtype,
                      {{.excess = excess}, {.excess = excess / 3, .dropped_channel = 1234}, {.excess = 3 * excess}});
    EXPECT_EQ(trial.results[0].verdict, Verdict::close) << trial.results[0].message;
    EXPECT_EQ(trial.results[0].coverage, "");
    EXPECT_LT(trial.results[1].max_error, dtype == Dtype::f16 ? 0.06 : 0.25) << "only the sparse rounds can tell";
    EXPECT_EQ(trial.results[1].verdict, Verdict::wrong);
    EXPECT_EQ(trial.results[2].verdict, Verdict::wrong);
  }
}

TEST(Blame, ImprecisionBeyondTheLimitIsCalledThat) {
  for (const double excess : {0.27, 0.45}) {
    const Trial trial(sum_of_channels(Dtype::bf16, 60), Dtype::bf16,
                      {{.excess = excess}, {.excess = excess, .dropped_channel = 34}});
    EXPECT_THAT(trial.results[0].message, StartsWith("too imprecise"));
    EXPECT_THAT(trial.results[1].message, StartsWith("wrong values"));
  }
}

TEST(Blame, AWrongScaleIsNoImprecision) {
  const Trial trial(sum_of_channels(Dtype::bf16, 1000), Dtype::bf16, {{.factor = 1.0625}, {.factor = 0.9375}});
  EXPECT_THAT(trial.results[0].message, StartsWith("wrong values: 1.06"));
  EXPECT_THAT(trial.results[1].message, StartsWith("wrong values: 0.93"));
}

TEST(Blame, ACloseFloatKernelIsNotWrongForBeingTriedOnIntegers) {
  const Problem problem = sum_of_channels(Dtype::i8, 64);
  const Trial as_floats(problem, Dtype::f32, {{}, {.excess = 1e-3}, {.dropped_channel = 7}});
  EXPECT_EQ(as_floats.results[0].verdict, Verdict::exact);
  EXPECT_EQ(as_floats.results[1].status, Status::unsupported);
  EXPECT_EQ(as_floats.results[1].verdict, Verdict::unchecked);
  EXPECT_EQ(as_floats.results[2].verdict, Verdict::wrong);

  EXPECT_THAT(Trial(problem, Dtype::i8, {{.excess = 1e-3}}).results[0].message, StartsWith("wrong values"));
}

}  // namespace
}  // namespace convrig::check
