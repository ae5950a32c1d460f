#pragma once

#include <convrig/plugin.h>

#include <chrono>
#include <cmath>
#include <iterator>
#include <thread>

#include "core/scalar.h"

// A direct convolution, with one fault planted in each of its kernels but the first. It tests the checker.
namespace faults {

enum class Fault {
  good,
  rounds_partial_sums,
  drops_a_term,
  drops_a_term_and_rounds,
  wrong_border,
  swaps_groups,
  flips_filter,
  leaves_one_unwritten,
  writes_before,
  writes_after,
  overruns_workspace,
  changes_input,
  needs_zeroed_output,
  needs_zeroed_workspace,
  reads_past_input,
  makes_a_nan,
  uses_tf32,
  goes_wrong_later,
  crashes,
  crashes_in_build,
  hangs
};
constexpr const char* kNames[] = {"good",
                                  "rounds_partial_sums",
                                  "drops_a_term",
                                  "drops_a_term_and_rounds",
                                  "wrong_border",
                                  "swaps_groups",
                                  "flips_filter",
                                  "leaves_one_unwritten",
                                  "writes_before",
                                  "writes_after",
                                  "overruns_workspace",
                                  "changes_input",
                                  "needs_zeroed_output",
                                  "needs_zeroed_workspace",
                                  "reads_past_input",
                                  "makes_a_nan",
                                  "uses_tf32",
                                  "goes_wrong_later",
                                  "crashes",
                                  "crashes_in_build",
                                  "hangs"};

constexpr size_t kWorkspace = 100;
constexpr int64_t kFiltersThatListSlowly = 77;
constexpr int64_t kFiltersWithTwoHangs = 78;

struct Job {
  convrig_problem p;
  convrig_buffers buffers;
  Fault fault;
};

using convrig::ScalarType;

CONVRIG_ANYWHERE ScalarType element_of(const convrig_problem& p, bool is_result) {
  if (p.dtype == CONVRIG_I8) return is_result ? ScalarType::i32 : ScalarType::i8;
  return p.dtype == CONVRIG_F16 ? ScalarType::f16 : p.dtype == CONVRIG_BF16 ? ScalarType::bf16 : ScalarType::f32;
}

CONVRIG_ANYWHERE const convrig_tensor& result_of(const convrig_problem& p) {
  return p.direction == CONVRIG_FWD ? p.y : p.direction == CONVRIG_BWD_DATA ? p.x : p.w;
}

// The indices of one product. `at` is the position in y, or in x for bwd_data.
struct Product {
  int64_t g, n, k, c, at[3], tap[3];
};

CONVRIG_ANYWHERE int64_t offset_in(const convrig_tensor& t, int64_t g, int64_t outer, int64_t channel,
                                   const int64_t* at) {
  return g * t.group_stride + outer * t.outer_stride + channel * t.channel_stride + at[0] * t.axis_stride[0] +
         at[1] * t.axis_stride[1] + at[2] * t.axis_stride[2];
}

// Splits an index into a position within `sizes`, and returns what is left.
CONVRIG_ANYWHERE int64_t unravel(int64_t index, const int64_t* sizes, int64_t* position) {
  for (int axis = 2; axis >= 0; --axis) {
    position[axis] = index % sizes[axis];
    index /= sizes[axis];
  }
  return index;
}

CONVRIG_ANYWHERE float operand(const Job& job, const void* data, int64_t offset) {
  const float value = convrig::load_value(data, element_of(job.p, false), offset);
  using convrig::same_bits;
  return job.fault == Fault::uses_tf32 ? same_bits<float>(same_bits<uint32_t>(value) & ~0x1FFFU) : value;
}

CONVRIG_ANYWHERE float product_of(const Job& job, Product i) {
  const convrig_problem& p = job.p;
  int64_t in[3];
  int64_t out[3];
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t tap = job.fault == Fault::flips_filter ? p.filter[axis] - 1 - i.tap[axis] : i.tap[axis];
    const int64_t shift = tap * p.dilation[axis] - p.pad_begin[axis];
    out[axis] = p.direction == CONVRIG_BWD_DATA ? (i.at[axis] - shift) / p.stride[axis] : i.at[axis];
    in[axis] = out[axis] * p.stride[axis] + shift;
    if (p.direction == CONVRIG_BWD_DATA && in[axis] != i.at[axis]) return 0;
    if (job.fault == Fault::wrong_border && axis == 2 && in[axis] == p.input[axis] && p.direction != CONVRIG_BWD_DATA)
      --in[axis];
    if (in[axis] < 0 || in[axis] >= p.input[axis] || out[axis] < 0 || out[axis] >= p.output[axis]) return 0;
  }
  const int64_t g = job.fault == Fault::swaps_groups ? p.groups - 1 - i.g : i.g;
  const float x = p.direction == CONVRIG_BWD_DATA ? 1 : operand(job, job.buffers.x, offset_in(p.x, g, i.n, i.c, in));
  const float y = p.direction == CONVRIG_FWD ? 1 : operand(job, job.buffers.y, offset_in(p.y, g, i.n, i.k, out));
  const float w =
      p.direction == CONVRIG_BWD_WEIGHT ? 1 : operand(job, job.buffers.w, offset_in(p.w, i.g, i.k, i.c, i.tap));
  return x * y * w;
}

CONVRIG_ANYWHERE float rounded(float value, ScalarType element) {
  uint32_t bits = 0;
  convrig::store_value(&bits, element, 0, value);
  return convrig::load_value(&bits, element, 0);
}

// Computes and stores the result's element of this number.
CONVRIG_ANYWHERE void compute(const Job& job, int64_t number) {
  const convrig_problem& p = job.p;
  const bool of_weights = p.direction == CONVRIG_BWD_WEIGHT;
  const bool forward = p.direction == CONVRIG_FWD;
  Product i{};
  int64_t& channel = forward ? i.k : i.c;
  int64_t& outer = of_weights ? i.k : i.n;
  int64_t& summed = of_weights ? i.n : forward ? i.c : i.k;
  int64_t* own_position = of_weights ? i.tap : i.at;
  int64_t* summed_position = of_weights ? i.at : i.tap;
  const int64_t* summed_sizes = of_weights ? p.output : p.filter;
  const int64_t channels = (forward ? p.k : p.c) / p.groups;
  const int64_t outers = of_weights ? p.k / p.groups : p.n;
  const int64_t rest = unravel(number, of_weights ? p.filter : forward ? p.output : p.input, own_position);
  channel = rest % channels;
  outer = rest / channels % outers;
  i.g = rest / channels / outers;

  const ScalarType element = element_of(p, true);
  const int64_t terms =
      (of_weights ? p.n : (forward ? p.c : p.k) / p.groups) * summed_sizes[0] * summed_sizes[1] * summed_sizes[2];
  const bool drops = job.fault == Fault::drops_a_term || job.fault == Fault::drops_a_term_and_rounds;
  const bool rounds = job.fault == Fault::rounds_partial_sums || job.fault == Fault::drops_a_term_and_rounds;
  float sum = 0;
  for (int64_t term = 0; term < terms; ++term) {
    summed = unravel(term, summed_sizes, summed_position);
    if (!drops || term != terms * 3 / 7) sum += product_of(job, i);
    if (rounds && term % (terms / 8 + 1) == 0) sum = rounded(sum, element);
  }

  void* result = of_weights ? job.buffers.w : forward ? job.buffers.y : job.buffers.x;
  const int64_t offset = offset_in(result_of(p), i.g, outer, channel, own_position);
  const int64_t elements = result_of(p).elements;
  if (job.fault == Fault::needs_zeroed_output) sum += convrig::load_value(result, element, offset);
  // A NaN of another payload than the poison's, as a GPU's arithmetic makes.
  const auto nan = convrig::same_bits<float>(0x7FC00000U);
  const auto taint = [&](float read) { return std::isnan(read) ? nan : sum + read; };
  if (job.fault == Fault::needs_zeroed_workspace) sum = taint(*static_cast<float*>(job.buffers.workspace));
  if (job.fault == Fault::reads_past_input)
    sum = taint(of_weights ? operand(job, job.buffers.y, p.y.elements) : operand(job, job.buffers.w, p.w.elements));
  if (job.fault == Fault::makes_a_nan) sum = nan;
  if (job.fault != Fault::leaves_one_unwritten || number != elements / 2)
    convrig::store_value(result, element, offset, sum);
  if (number != elements - 1) return;
  if (job.fault == Fault::writes_before) convrig::store_value(result, element, -1, sum);
  if (job.fault == Fault::writes_after) convrig::store_value(result, element, elements, sum);
  if (job.fault == Fault::overruns_workspace) static_cast<char*>(job.buffers.workspace)[kWorkspace] = 0;
  if (job.fault == Fault::changes_input)
    static_cast<char*>(p.direction == CONVRIG_BWD_DATA ? job.buffers.y : job.buffers.x)[0] ^= 1;
  // No process has memory at address 256, on the host or on a GPU.
  volatile auto nowhere = static_cast<uintptr_t>(256);
  if (job.fault == Fault::crashes) *reinterpret_cast<volatile char*>(nowhere) = 0;
  while (job.fault == Fault::hangs && *static_cast<volatile char*>(job.buffers.workspace) != 0) {
  }
}

struct Kernel {
  Fault fault;
  int launches = 0;

  Job job(const convrig_problem& problem, const convrig_buffers& buffers) {
    const bool is_late = fault == Fault::goes_wrong_later && ++launches > 4;
    return {problem, buffers, is_late ? Fault::drops_a_term : fault};
  }
};

inline convrig_backend backend(convrig_device_kind kind, uint32_t flags, decltype(convrig_backend::launch) launch) {
  convrig_backend made{sizeof made, CONVRIG_PLUGIN_VERSION, "faults", kind, flags};
  made.list = [](void*, const convrig_problem* problem, convrig_listing* listing, convrig_text*) {
    if (problem->k == kFiltersThatListSlowly) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    for (const char* name : kNames) listing->add(listing, name, nullptr, 0);
    if (problem->k == kFiltersWithTwoHangs) listing->add(listing, "hangs_too", nullptr, 0);
    return CONVRIG_OK;
  };
  made.build = [](void*, void*, const convrig_problem*, size_t position, convrig_kernel* kernel, convrig_text*) {
    if (static_cast<Fault>(position) == Fault::crashes_in_build) __builtin_trap();
    kernel->handle = new Kernel{position < std::size(kNames) ? static_cast<Fault>(position) : Fault::hangs};
    kernel->workspace = kWorkspace;
    return CONVRIG_OK;
  };
  made.launch = launch;
  made.release = [](void*, void* handle) { delete static_cast<Kernel*>(handle); };
  return made;
}

}  // namespace faults
