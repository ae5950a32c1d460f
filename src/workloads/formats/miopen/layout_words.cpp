#include "workloads/formats/miopen/layout_words.h"

#include <algorithm>

namespace convrig::formats::miopen {
namespace {

constexpr size_t kFilterPlace = 1;
constexpr Layout kEveryLayout[] = {Layout::nchw, Layout::nhwc, Layout::gnhwc};

// With N, G, C and a digit for each axis. Without a G of its own, the groups lead the dimension that they divide.
std::string full_order(std::string_view word, bool is_filter, int rank) {
  std::string order = to_upper(word);
  const std::string_view letters = std::string_view("DHW").substr(static_cast<size_t>(kMaxRank - rank));
  for (char& c : order) {
    if (const size_t axis = letters.find(c); axis != std::string_view::npos) c = static_cast<char>('0' + axis);
  }
  std::ranges::replace(order, 'K', is_filter ? 'N' : 'C');
  const size_t divided = order.find(is_filter ? 'N' : 'C');
  if (!contains(order, "G") && divided != std::string::npos) order.insert(divided, "G");
  return order;
}

std::string order_of(Layout layout, bool is_filter, int rank) {
  const std::string axes = std::string("012").substr(0, static_cast<size_t>(rank));
  if (layout == Layout::nchw) return (is_filter ? "GNC" : "NGC") + axes;
  return layout == Layout::nhwc && !is_filter ? 'N' + axes + "GC" : "GN" + axes + 'C';
}

// The layouts that have this tensor's memory. Just one, if the word is that layout's own.
std::vector<Layout> layouts_fitting(const LayoutWord& given, size_t place, const Problem& problem) {
  if (given.word.empty()) return {Layout::nchw};
  const bool is_filter = place == kFilterPlace;
  const std::string order = full_order(given.word, is_filter, problem.rank());
  if (!std::ranges::is_permutation(order, order_of(Layout::nchw, is_filter, problem.rank()))) {
    throw Refusal("{} is {}; a {}D convolution takes {}", given.what, in_quotes(given.word), problem.rank(),
                  problem.rank() == 2 ? "NCHW or NHWC" : "NCDHW or NDHWC");
  }
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    if (order == order_of(layout, is_filter, problem.rank())) return {layout};
  }
  const std::vector<int64_t> axes = place == 0  ? problem.along(&Axis::input)
                                    : is_filter ? problem.along(&Axis::filter)
                                                : problem.outputs();
  const bool has_c = is_filter ? !problem.transposed : place == 0;
  const int64_t channels = (has_c ? problem.c : problem.k) / problem.groups;
  const int64_t outer = is_filter ? (has_c ? problem.k : problem.c) / problem.groups : problem.n;
  const auto without_ones = [&](std::string dimensions) {
    std::erase_if(dimensions, [&](char c) {
      return (c == 'N'   ? outer
              : c == 'G' ? problem.groups
              : c == 'C' ? channels
                         : axes[static_cast<size_t>(c - '0')]) == 1;
    });
    return dimensions;
  };
  if (!is_filter && problem.groups > 1 && order == order_of(Layout::gnhwc, false, problem.rank()))
    return {Layout::gnhwc};
  std::vector<Layout> fitting;
  for (const Layout layout : kEveryLayout) {
    if (without_ones(order) == without_ones(order_of(layout, is_filter, problem.rank()))) fitting.push_back(layout);
  }
  if (fitting.empty()) throw Refusal("a problem record cannot state the layout {}", to_upper(given.word));
  return fitting;
}

}  // namespace

bool is_layout_word(std::string_view word, bool may_go_on) {
  const std::string upper = to_upper(word);
  const auto is_once = [&](char c) { return std::ranges::count(upper, c) == 1; };
  const auto has_only = [&](std::string_view letters) { return upper.find_first_not_of(letters) == std::string::npos; };
  return (has_only("NKGCDHW") || has_only("NKGC012")) && std::ranges::all_of(upper, is_once) &&
         (may_go_on || upper.size() >= 4);
}

void apply_layout_words(const std::array<LayoutWord, 3>& words, Problem& problem) {
  std::array<std::vector<Layout>, 3> fitting;
  for (size_t i = 0; i < words.size(); ++i) fitting[i] = layouts_fitting(words[i], i, problem);
  // A tensor that fits several layouts follows the others.
  const auto choose = [&](size_t place) {
    for (const size_t other : {place, size_t{0}, size_t{2}, kFilterPlace}) {
      const auto found = std::ranges::find(fitting[place], fitting[other][0]);
      const bool is_certain = fitting[other].size() == 1 || fitting[other][0] != Layout::nchw;
      if (is_certain && found != fitting[place].end()) return *found;
    }
    return fitting[place][0];
  };
  problem.layout = choose(0);
  problem.filter_layout = choose(kFilterPlace);
  problem.out_layout = choose(2);
  // A filter's groups are always outermost, so there the two are one layout.
  if (problem.layout == Layout::gnhwc && problem.filter_layout == Layout::nhwc) problem.filter_layout = Layout::gnhwc;
}

}  // namespace convrig::formats::miopen
