#include "harness/shrink/search.h"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace convrig::shrink {
namespace {

// One number of a problem, and how to change it with whatever must follow.
struct Dial {
  int64_t least = 1;
  std::function<int64_t(const Problem&)> read;
  std::function<void(Problem&, int64_t)> turn;
};

void set_groups(Problem& problem, int64_t groups) {
  problem.c = problem.c / problem.groups * groups;
  problem.k = problem.k / problem.groups * groups;
  problem.groups = groups;
}

// Both sides at once too, since some kernels take only as many output channels as input channels.
void add_channel_dials(std::vector<Dial>& dials) {
  for (const auto& sides : {std::vector{&Problem::c, &Problem::k}, {&Problem::c}, {&Problem::k}}) {
    dials.push_back({1, [=](const Problem& problem) { return problem.*sides[0] / problem.groups; },
                     [=](Problem& problem, int64_t size) {
                       for (const auto side : sides) problem.*side = std::min(problem.*side, size * problem.groups);
                     }});
  }
}

// Sets the least input that gives this output. Where the pads alone would give more, they make room.
void fit_to_output(Axis& axis, int64_t output) {
  const int64_t padded = (output - 1) * axis.stride + axis.span();
  if (axis.pad_begin + axis.pad_end >= padded) {
    axis.pad_begin = std::min(axis.pad_begin, (padded - 1) / 2);
    axis.pad_end = std::min(axis.pad_end, padded - 1 - axis.pad_begin);
  }
  axis.input = padded - axis.pad_begin - axis.pad_end;
}

// Lowers these fields on the axes from `first` up to `last`. With `keep_output`, the input follows, so that the output
// stays as it was: a fault may need either.
Dial axis_dial(size_t first, size_t last, const std::vector<int64_t Axis::*>& fields, int64_t least, bool keep_output) {
  const auto read = [=](const Problem& problem) {
    int64_t most = least;
    for (size_t i = first; i < last; ++i) most = std::max(most, problem.axes[i].*fields[0]);
    return most;
  };
  const auto turn = [=](Problem& problem, int64_t value) {
    for (size_t i = first; i < last; ++i) {
      Axis& axis = problem.axes[i];
      const int64_t output = problem.output(axis);
      for (const auto field : fields) axis.*field = std::min(axis.*field, value);
      axis.output_pad = std::min(axis.output_pad, std::max(axis.stride, axis.dilation) - 1);
      if (keep_output && !problem.transposed) fit_to_output(axis, output);
    }
  };
  return {least, read, turn};
}

void add_axis_dials(size_t first, size_t last, std::vector<Dial>& dials) {
  dials.push_back(axis_dial(first, last, {&Axis::input}, 1, false));
  dials.push_back(axis_dial(first, last, {&Axis::output_pad}, 0, false));
  for (const bool keep_output : {true, false}) {
    for (const auto field : {&Axis::stride, &Axis::dilation, &Axis::filter}) {
      dials.push_back(axis_dial(first, last, {field}, 1, keep_output));
    }
    for (const auto& pads : {std::vector{&Axis::pad_begin, &Axis::pad_end}, {&Axis::pad_begin}, {&Axis::pad_end}}) {
      dials.push_back(axis_dial(first, last, pads, 0, keep_output));
    }
  }
}

std::vector<Dial> dials_of(size_t rank) {
  std::vector<Dial> dials{
      {1, [](const Problem& problem) { return problem.n; }, [](Problem& problem, int64_t n) { problem.n = n; }},
      {1, [](const Problem& problem) { return problem.groups; }, set_groups}};
  add_channel_dials(dials);
  // All axes at once first: it is quicker, and some kernels take only square filters.
  if (rank > 1) add_axis_dials(0, rank, dials);
  for (size_t i = 0; i < rank; ++i) add_axis_dials(i, i + 1, dials);
  return dials;
}

// The values to try in place of `value`, in rising order. Failure is seldom monotonic in a size, so beside a bisection
// these have the edges of tiles, and sizes that leave the same tail.
std::set<int64_t> lower_values(int64_t value, int64_t least) {
  std::set<int64_t> values{least};
  for (int64_t power = 1; power < value; power *= 2)
    values.insert({power, power + 1, value % (2 * power), value - power});
  std::erase_if(values, [&](int64_t other) { return other < least || other >= value; });
  return values;
}

// Every size cut to `cap` at once. Most faults survive one of these, which saves many steps; and each step that still
// fails can cost a whole timeout.
Problem capped(Problem problem, int64_t cap) {
  problem.n = std::min(problem.n, cap);
  set_groups(problem, std::min(problem.groups, cap));
  problem.c = std::min(problem.c, cap * problem.groups);
  problem.k = std::min(problem.k, cap * problem.groups);
  for (Axis& axis : problem.axes) {
    axis.input = std::min(axis.input, std::max(cap, axis.span() - axis.pad_begin - axis.pad_end));
  }
  return problem;
}

std::vector<Problem> leaps_from(const Problem& problem) {
  Problem least{.dir = problem.dir, .dtype = problem.dtype, .axes = std::vector<Axis>(problem.axes.size())};
  least.epilogue = problem.epilogue;
  least.set_layouts(problem.layout);
  std::vector<Problem> leaps{least};
  for (int64_t cap = 1; cap <= 64; cap *= 2) leaps.push_back(capped(problem, cap));
  return leaps;
}

// Without a feature. A 2D problem stays 2D, which every tool can state.
std::vector<Problem> plainer_forms(const Problem& problem) {
  std::vector<Problem> forms;
  if (problem.is_fused()) forms.emplace_back(problem).epilogue = {};
  if (problem.epilogue.bias) forms.emplace_back(problem).epilogue.bias = false;
  if (problem.epilogue.residual) forms.emplace_back(problem).epilogue.residual = false;
  if (problem.epilogue.activation != Activation::none) {
    forms.emplace_back(problem).epilogue = {problem.epilogue.bias, problem.epilogue.residual};
  }
  for (const Layout layout : {problem.layout, problem.filter_layout, problem.out_layout}) {
    if (problem.has_mixed_layouts()) forms.emplace_back(problem).set_layouts(layout);
  }
  for (int axis = 0; axis < problem.rank() && problem.rank() > 2; ++axis) {
    std::vector<Axis>& axes = forms.emplace_back(problem).axes;
    axes.erase(axes.begin() + axis);
  }
  if (problem.transposed) {
    Problem& ordinary = forms.emplace_back(problem);
    ordinary.transposed = false;
    for (Axis& axis : ordinary.axes) axis.output_pad = 0;
  }
  return forms;
}

class Search {
 public:
  Search(Problem start, const std::function<bool(const Problem&)>& still_fails)
      : smallest_(std::move(start)), still_fails_(still_fails), tried_{smallest_} {}

  Problem run() {
    take_first(leaps_from(smallest_));
    for (bool moved = true; moved;) {
      moved = false;
      while (take_first(plainer_forms(smallest_))) moved = true;
      for (const Dial& dial : dials_of(smallest_.axes.size())) {
        while (take_first(turned(dial))) moved = true;
      }
    }
    return smallest_;
  }

 private:
  std::vector<Problem> turned(const Dial& dial) const {
    std::vector<Problem> candidates;
    for (const int64_t value : lower_values(dial.read(smallest_), dial.least))
      dial.turn(candidates.emplace_back(smallest_), value);
    return candidates;
  }

  bool take_first(const std::vector<Problem>& candidates) {
    for (const Problem& candidate : candidates) {
      try {
        validate(candidate);
      } catch (const Refusal&) {
        continue;
      }
      if (total_elements(candidate) > total_elements(smallest_) || !tried_.insert(candidate).second) continue;
      if (!still_fails_(candidate)) continue;
      smallest_ = candidate;
      return true;
    }
    return false;
  }

  Problem smallest_;
  const std::function<bool(const Problem&)>& still_fails_;
  std::unordered_set<Problem, ProblemHash> tried_;
};

}  // namespace

int64_t total_elements(const Problem& problem) {
  return problem.input_elements() + problem.filter_elements() + problem.output_elements();
}

Problem minimise(Problem start, const std::function<bool(const Problem&)>& still_fails) {
  return Search(std::move(start), still_fails).run();
}

}  // namespace convrig::shrink
