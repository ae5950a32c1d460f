#include "harness/check/host/ops.h"
#include "harness/check/host/parallel.h"
#include "harness/check/host/simd.h"

namespace convrig::check {
namespace {

// Values pass through a buffer of floats, so that each element type needs one loop to read and one to write.
constexpr int64_t kRun = 1024;

CONVRIG_VECTORISED void generate_run(Pattern pattern, int64_t index, int64_t step, int64_t count, float* values) {
  for (int64_t i = 0; i < count; ++i) values[i] = pattern.at(index + i * step);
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

}  // namespace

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
