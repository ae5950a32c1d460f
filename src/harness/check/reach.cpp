#include "harness/check/reach.h"

#include <algorithm>
#include <set>

namespace convrig::check {
namespace {

// The positions in the result that meet position `at` of an input, along one axis.
std::vector<int64_t> reached_along(const Problem& problem, size_t axis_index, Role role, int64_t at) {
  // A tap meets every output, so only both ends and a few between are taken.
  constexpr int64_t kOutputsOfTap = 8;
  const Axis axis = three_axes(problem)[axis_index];
  const int64_t outputs = problem.output(axis);
  const int64_t steps = role == kW ? std::min(outputs, kOutputsOfTap) : axis.filter;
  std::vector<int64_t> reached;
  for (int64_t step = 0; step < steps; ++step) {
    const int64_t tap = role == kW ? at : step;
    const int64_t shift = tap * axis.dilation - axis.pad_begin;
    const int64_t out = role == kY   ? at
                        : role == kX ? (at - shift) / axis.stride
                                     : step * (outputs - 1) / std::max<int64_t>(steps - 1, 1);
    const int64_t positions[] = {out * axis.stride + shift, tap, out};  // By Role.
    if (positions[role] == at && out >= 0 && out < outputs && positions[kX] >= 0 && positions[kX] < axis.input)
      reached.push_back(positions[result_role(problem.dir)]);
  }
  return reached;
}

// What each Role has as its kOuter and its kChannel.
constexpr const char* kIndexNames[] = {"nc", "kc", "nk"};

}  // namespace

int64_t offset_of(const Tensor& tensor, const Place& place) {
  int64_t offset = 0;
  for (size_t d = 0; d < place.size(); ++d) offset += place[d] * tensor.stride[d];
  return offset;
}

Place used_place(const Problem& problem, Role role, double share) {
  const Tensor tensor = operands_of(problem)[role];
  Place place{};
  for (size_t d = 0; d < place.size(); ++d) {
    const int64_t size = tensor.size[d];
    place[d] = std::min(size - 1, static_cast<int64_t>(share * static_cast<double>(size)));
    for (int64_t tried = 0; d >= kDepth && tried < size; ++tried) {
      if (!reached_along(problem, d - kDepth, role, place[d]).empty()) break;
      place[d] = (place[d] + 1) % size;
    }
  }
  return place;
}

Reach reach_of(const Problem& problem, Role role, const std::vector<Place>& places, int64_t most_offsets) {
  const Tensor result = operands_of(problem)[result_role(problem.dir)];
  // An input shares one of its two indices with the result, and reaches the whole of the result's other.
  const std::string_view own = kIndexNames[role];
  const std::string_view of_result = kIndexNames[result_role(problem.dir)];
  const size_t shared = own.find(of_result[0]) != std::string_view::npos ? 0 : 1;
  const size_t whole = kOuter + 1 - shared;

  std::set<int64_t> firsts;
  for (const Place& place : places) {
    Place first{place[kGroup]};
    first[kOuter + shared] = place[kOuter + own.find(of_result[shared])];
    std::vector<int64_t> offsets{offset_of(result, first)};
    for (size_t axis = 0; axis < kMaxRank; ++axis) {
      std::vector<int64_t> further;
      for (const int64_t position : reached_along(problem, axis, role, place[kDepth + axis])) {
        for (const int64_t offset : offsets) further.push_back(offset + position * result.stride[kDepth + axis]);
      }
      offsets = std::move(further);
    }
    firsts.insert(offsets.begin(), offsets.end());
  }
  const std::vector<int64_t> starts(firsts.begin(), firsts.end());
  const int64_t each = result.size[whole];
  Reach reach{.outputs = std::ssize(starts) * each};
  const int64_t taken = std::min(reach.outputs, most_offsets);
  for (int64_t i = 0; i < taken; ++i) {
    const int64_t index = i * (reach.outputs - 1) / std::max<int64_t>(taken - 1, 1);
    reach.offsets.push_back(starts[static_cast<size_t>(index / each)] + index % each * result.stride[whole]);
  }
  return reach;
}

}  // namespace convrig::check
