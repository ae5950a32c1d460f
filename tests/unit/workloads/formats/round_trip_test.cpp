#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <map>

#include "problems.h"
#include "workloads/formats/source.h"

namespace convrig::formats {
namespace {

// An equivalent form does the same multiplications on the same memory. So a problem is reduced to just that, without
// the writers' own lowering: its three tensors as the ordinary convolution sees them, and which positions meet.
struct Arithmetic {
  std::vector<int64_t> channels;
  std::vector<std::vector<std::array<int64_t, 3>>> meetings;  // By axis: the sizes, then each (input, filter, output).
  Direction dir;
  Dtype dtype;
  std::array<Layout, 3> layouts;
};

Arithmetic arithmetic_of(const Problem& problem) {
  const bool flip = problem.transposed;
  Arithmetic result{.channels = {problem.n, problem.groups, flip ? problem.k : problem.c, flip ? problem.c : problem.k},
                    .dir = problem.dir,
                    .dtype = problem.dtype,
                    .layouts = {problem.layout, problem.filter_layout, problem.out_layout}};
  if (flip) std::swap(result.layouts[0], result.layouts[2]);
  if (flip && problem.dir != Direction::bwd_weight)
    result.dir = problem.dir == Direction::fwd ? Direction::bwd_data : Direction::fwd;
  for (size_t i = 0; i < 3; ++i) {
    if (result.layouts[i] == Layout::gnhwc && (i == 1 || problem.groups == 1)) result.layouts[i] = Layout::nhwc;
  }
  if (problem.rank() == 1) result.meetings.push_back({{1, 1, 1}, {0, 0, 0}});
  for (const Axis& axis : problem.axes) {
    const int64_t wide = flip ? problem.output(axis) : axis.input;
    const int64_t narrow = flip ? axis.input : problem.output(axis);
    auto& meetings = result.meetings.emplace_back(1, std::array{wide, axis.filter, narrow});
    for (int64_t out = 0; out < narrow; ++out) {
      for (int64_t tap = 0; tap < axis.filter; ++tap) {
        const int64_t in = out * axis.stride + tap * axis.dilation - axis.pad_begin;
        if (in >= 0 && in < wide) meetings.push_back({in, tap, out});
      }
    }
  }
  return result;
}

// Returns whether the writer took the problem.
bool check_round_trip(const Format& format, const Entry& entry, const WriteOptions& options) {
  Workload workload;
  workload.add(entry);
  std::string said;
  Messages messages([&](const std::string& line) { said += line + '\n'; });
  WriteContext writing(format.name, options, messages);
  format.write(workload, writing);
  RC_LOG() << format.name << ": " << entry.problem << '\n' << writing.text << '\n' << said;
  RC_ASSERT(writing.entries_written() + messages.left_out_count() == 1);
  if (writing.entries_written() == 0) {
    RC_ASSERT(contains(said, describe(entry.problem)));
    return false;
  }

  Messages of_reading([](const std::string&) {});
  ReadContext reading({.total_channels = options.total_channels}, of_reading);
  read_text("text", writing.text, reading);
  const Workload back = reading.take_workload();
  RC_ASSERT(back.size() == 1U && of_reading.left_out_count() == 0);
  const Entry& found = back.entries()[0];
  const Arithmetic before = arithmetic_of(entry.problem);
  const Arithmetic after = arithmetic_of(found.problem);
  const auto owns_up_to = [&](std::string_view loss) { return contains(said, "no place for") && contains(said, loss); };
  RC_ASSERT(before.channels == after.channels && before.meetings == after.meetings);
  RC_ASSERT(before.dir == after.dir || owns_up_to("directions"));
  RC_ASSERT(before.dtype == after.dtype || owns_up_to("dtypes"));
  RC_ASSERT(before.layouts == after.layouts || owns_up_to("layout") || owns_up_to("channels-first filters"));
  RC_ASSERT(entry.count == found.count || owns_up_to("counts"));
  RC_ASSERT(entry.problem == found.problem || owns_up_to(""));
  return true;
}

TEST(RoundTrip, GivesTheProblemOrItsStatedEquivalentOrARefusal) {
  constexpr int kProblemsPerCase = 10;
  std::map<std::string_view, int> written;
  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < kProblemsPerCase; ++i) {
      const Entry entry{.problem = pick_problem(), .count = pick(1, 2)};
      const WriteOptions options{.ck_form = pick(0, 3) == 0 ? CkForm::of_2024 : CkForm::of_2026,
                                 .total_channels = pick(0, 1) == 0};
      for (const Format& format : all_formats()) {
        if (format.read != nullptr && format.write != nullptr)
          written[format.name] += check_round_trip(format, entry, options) ? 1 : 0;
      }
    }
  }));
  EXPECT_EQ(written.size(), 8U);
  for (const auto& [format, count] : written) EXPECT_GT(count, 200) << format << " refuses nearly everything";
}

RC_GTEST_PROP(RoundTrip, OurOwnFormatsKeepAnyName, ()) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("=", "'", "\"", ",", ";", "\n", " ", "\t", "#", "\\", "-", "a", "1.0", "é", "|"));
  Workload workload;
  workload.add({.problem = pick_problem(), .name = join(pieces, "")});
  for (const std::string_view format : {"jsonl", "csv"}) {
    Messages messages([](const std::string&) {});
    WriteContext writing(format, {}, messages);
    writable_format(format).write(workload, writing);
    ReadContext reading({}, messages);
    read_text("text", writing.text, reading);
    RC_ASSERT(reading.take_workload().entries().at(0).name == workload.entries()[0].name);
  }
}

}  // namespace
}  // namespace convrig::formats
