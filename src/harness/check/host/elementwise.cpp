#include <array>
#include <mutex>

#include "harness/check/host/ops.h"
#include "harness/check/host/parallel.h"
#include "harness/check/host/simd.h"

namespace convrig::check {
namespace {

// Values pass through a buffer of floats, so that each element type needs one loop to read and one to write.
constexpr int64_t kRun = 1024;

CONVRIG_VECTORISED void generate_run(Pattern pattern, int64_t index, int64_t step, int64_t count, float* values) {
  if (index + count * step > UINT32_MAX) {
    for (int64_t i = 0; i < count; ++i) values[i] = pattern.at(index + i * step);
    return;
  }
  // A vector holds twice as many of these, and multiplies them in one instruction.
  auto narrow = static_cast<uint32_t>(index);
  for (int64_t i = 0; i < count; ++i, narrow += static_cast<uint32_t>(step)) values[i] = pattern.at(narrow);
}

template <typename Type>
CONVRIG_VECTORISED void read_run(const void* data, int64_t offset, int64_t step, int64_t count, float* values) {
  const auto* bits = static_cast<const typename Type::Bits*>(data) + offset;
  if (step == 1) {
    for (int64_t i = 0; i < count; ++i) values[i] = static_cast<float>(Type::read(bits[i]));
  } else {
    for (int64_t i = 0; i < count; ++i) values[i] = static_cast<float>(Type::read(bits[i * step]));
  }
}

template <typename Type>
CONVRIG_VECTORISED void write_run(void* data, int64_t offset, int64_t step, int64_t count, const float* values) {
  auto* bits = static_cast<typename Type::Bits*>(data) + offset;
  if (step == 1) {
    for (int64_t i = 0; i < count; ++i) bits[i] = Type::write(values[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) bits[i * step] = Type::write(values[i]);
  }
}

// Writes the whole tensor, in runs along its fastest dimension, with values from `produce(other offset, step, count)`.
template <typename Produce>
void write_all_runs(const Tensor& tensor, const Walk& walk, const Produce& produce) {
  const auto write = with_type(tensor.element, [](auto type) { return &write_run<decltype(type)>; });
  const int last = walk.rank - 1;
  in_pieces(walk.elements, kPiece, [&](int64_t begin, int64_t end) {
    float values[kRun];
    for (int64_t count = 0; begin < end; begin += count) {
      count = std::min({kRun, end - begin, walk.size[last] - begin % walk.size[last]});
      const Walk::Offsets offsets = walk.at(begin);
      produce(offsets.other, walk.other[last], count, values);
      write(tensor.data, offsets.own, walk.own[last], count, values);
    }
  });
}

// Splits a run into stretches that either stay in one channel (step 0) or go through neighbouring ones (step 1), and
// calls `visit(start in the run, length, first channel, step)` on each.
template <typename Visit>
void by_channel(const ChannelMap& map, int64_t offset, int64_t count, const Visit& visit) {
  for (int64_t start = 0, length = 0; start < count; start += length) {
    const ChannelMap::Cursor cursor = map.at(offset + start);
    length = std::min(count - start, map.inner > 1 ? map.inner - cursor.in_inner : map.period - cursor.in_period);
    visit(start, length, cursor.channel(), map.inner > 1 ? 0 : 1);
  }
}

CONVRIG_VECTORISED void add_run(const float* terms, int64_t step, int64_t count, float* values) {
  if (step == 1) {
    for (int64_t i = 0; i < count; ++i) values[i] += terms[i];
  } else {
    const float term = *terms;
    for (int64_t i = 0; i < count; ++i) values[i] += term;
  }
}

CONVRIG_VECTORISED float sum_of_run(const float* values, int64_t count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; ++i) sum += values[i];
  return sum;
}

template <Activation kActivation>
CONVRIG_VECTORISED void activate_run(float slope, int64_t count, float* values) {
  for (int64_t i = 0; i < count; ++i) values[i] = activate(kActivation, slope, values[i]);
}

constexpr std::array kActivateRun{activate_run<Activation::none>,     activate_run<Activation::relu>,
                                  activate_run<Activation::relu6>,    activate_run<Activation::leaky_relu>,
                                  activate_run<Activation::silu>,     activate_run<Activation::gelu>,
                                  activate_run<Activation::hardswish>};

}  // namespace

void HostOps::expect_epilogue(const EpiloguePass& pass, const Expected& expected) {
  with_type(pass.result.element, [&](auto type) {
    in_pieces(expected.count, kPiece, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) expect_epilogue_at<decltype(type)>(pass, expected, i);
    });
  });
}

void HostOps::apply_epilogue(const EpiloguePass& pass) {
  const Tensor& result = pass.result;
  const auto read = with_type(result.element, [](auto type) { return &read_run<decltype(type)>; });
  std::vector<float> bias(pass.bias != nullptr ? static_cast<size_t>(pass.map.channels) : 0);
  read(pass.bias, 0, 1, std::ssize(bias), bias.data());
  write_all_runs(result, Walk(result, result.stride), [&](int64_t offset, int64_t, int64_t count, float* values) {
    read(result.data, offset, 1, count, values);
    if (pass.bias != nullptr) {
      by_channel(pass.map, offset, count, [&](int64_t start, int64_t length, int64_t channel, int64_t step) {
        add_run(bias.data() + channel, step, length, values + start);
      });
    }
    if (pass.residual != nullptr) {
      float residual[kRun];
      read(pass.residual, offset, 1, count, residual);
      add_run(residual, 1, count, values);
    }
    kActivateRun[static_cast<size_t>(pass.activation)](static_cast<float>(pass.slope), count, values);
  });
}

void HostOps::sum_channels(const Tensor& from, const Tensor& sums, void* /*scratch*/) {
  const auto read = with_type(from.element, [](auto type) { return &read_run<decltype(type)>; });
  const ChannelMap map(from);
  std::vector<float> total(static_cast<size_t>(map.channels));
  std::mutex mutex;
  in_pieces(map.elements, std::max(kPiece, map.elements / kChannelSumSplits), [&](int64_t begin, int64_t end) {
    std::vector<float> part(total.size());
    float values[kRun];
    for (; begin < end; begin += kRun) {
      const int64_t count = std::min(kRun, end - begin);
      read(from.data, begin, 1, count, values);
      by_channel(map, begin, count, [&](int64_t start, int64_t length, int64_t channel, int64_t step) {
        if (step == 1) return add_run(values + start, 1, length, part.data() + channel);
        part[static_cast<size_t>(channel)] += sum_of_run(values + start, length);
      });
    }
    const std::lock_guard lock(mutex);
    add_run(part.data(), 1, map.channels, total.data());
  });
  with_type(sums.element, [&](auto type) { write_run<decltype(type)>(sums.data, 0, 1, map.channels, total.data()); });
}

void HostOps::fill(const Tensor& tensor, const Pattern& pattern) {
  write_all_runs(tensor, Walk::logical(tensor), [&](int64_t index, int64_t step, int64_t count, float* values) {
    generate_run(pattern, index, step, count, values);
  });
}

void HostOps::fill_terms(const TermFill& terms, const Pattern& pattern) {
  const Tensor& b = terms.b;
  const int64_t lanes = b.size[kGroup] * b.size[kOuter];
  std::vector<Walk::Offsets> in_first_lane(static_cast<size_t>(terms.terms));
  for (int64_t t = 0; t < terms.terms; ++t) in_first_lane[static_cast<size_t>(t)] = terms.at(t * lanes);
  in_pieces(lanes, std::max<int64_t>(kPiece / std::max<int64_t>(terms.terms, 1), 1), [&](int64_t begin, int64_t end) {
    for (int64_t lane = begin; lane < end; ++lane) {
      const int64_t shift = terms.at(lane).own - in_first_lane[0].own;
      for (const auto& [offset, index] : in_first_lane)
        store_value(b.data, b.element, offset + shift, pattern.at(index + lane));
    }
  });
}

void HostOps::copy(const Tensor& from, const Tensor& to) {
  const auto read = with_type(from.element, [](auto type) { return &read_run<decltype(type)>; });
  const Walk walk(to, from.stride);
  if (from.element == ScalarType::i32 && to.element == ScalarType::i32) {
    // A float cannot carry every i32, but it can carry its bits.
    Tensor from_bits = from;
    Tensor to_bits = to;
    from_bits.element = to_bits.element = ScalarType::f32;
    return copy(from_bits, to_bits);
  }
  write_all_runs(to, walk, [&](int64_t offset, int64_t step, int64_t count, float* values) {
    read(from.data, offset, step, count, values);
  });
}

}  // namespace convrig::check
