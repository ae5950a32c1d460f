#include "workloads/formats/ck/configurations.h"

#include <fmt/format.h>

#include "support/io/json_stream.h"
#include "support/io/json_text.h"
#include "support/json_writer.h"
#include "workloads/formats/ck/profiler.h"

namespace convrig::formats::ck {
namespace {

Problem configured_problem(Direction dir, std::string_view arguments, Messages& messages) {
  if (arguments.empty()) throw Refusal("profiler_args is missing");
  const auto number = [&](std::string_view key) { return json::to_int(json::member(arguments, key), key); };
  Problem problem{.dir = dir, .n = number("N"), .c = number("C"), .k = number("K"), .groups = number("G")};
  apply_codes(number("data_type"), number("layout"), problem, messages);
  multiply_channels(problem);
  const int64_t rank = number("num_dim_spatial");
  for (const auto& [key, field] : kLists) {
    const std::vector<int64_t> values = json::to_ints(json::member(arguments, key), key);
    if (std::ssize(values) != rank) {
      throw Refusal("{} has {}, but num_dim_spatial is {}", key, counted(std::ssize(values), "value"), rank);
    }
    problem.axes.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) problem.axes[i].*field = values[i];
  }
  return problem;
}

Entry configured_entry(Direction dir, std::string_view configuration, Messages& messages) {
  Entry entry{.problem = configured_problem(dir, json::member(configuration, "profiler_args"), messages)};
  const std::string_view metadata = json::member(configuration, "metadata");
  if (const auto rank = json::member(metadata, "priority_rank"); !rank.empty()) {
    entry.priority_rank = json::to_int(rank, "priority_rank");
  }
  if (const auto op = json::member(metadata, "pytorch_op"); !op.empty()) {
    entry.pytorch_op = json::to_string(op, "pytorch_op");
  }
  return entry;
}

std::string description_of(const Problem& problem) {
  constexpr std::string_view kTitles[] = {"Forward conv", "Backward data", "Backward weight"};
  return fmt::format("{}: G={}, N={}, K={}, C={}, [{}] kernel, [{}] input", kTitles[static_cast<size_t>(problem.dir)],
                     problem.groups, problem.n, problem.k / problem.groups, problem.c / problem.groups,
                     fmt::join(problem.along(&Axis::filter), ", "), fmt::join(problem.along(&Axis::input), ", "));
}

void write_configuration(IndentedJsonWriter& out, const Entry& entry, int64_t priority_rank, const Settings& settings) {
  const std::vector<Argument> named = named_arguments(entry.problem, settings);  // It may refuse, so it comes first.
  const auto arguments = [&] {
    for (const auto& [key, values, is_list] : named) {
      Record::Integers numbers;
      for (const std::string& value : values) numbers.push_back(to_integer(value).value_or(0));
      if (is_list) {
        out.member(key, numbers);
      } else if (to_integer(values[0])) {
        out.member(key, numbers[0]);
      } else {
        out.member(key, values[0]);
      }
    }
  };
  const char* usual_op = entry.problem.dir == Direction::fwd ? "aten::convolution" : "aten::convolution_backward";
  const auto metadata = [&] {
    out.object("priority_rank", priority_rank, "pytorch_op", entry.pytorch_op.empty() ? usual_op : entry.pytorch_op,
               "description", description_of(entry.problem));
  };
  out.object(
      "operation_type", operation_name(entry.problem.dir), "profiler_args", [&] { out.object(arguments); }, "metadata",
      metadata);
}

}  // namespace

bool recognises_json(std::string_view text) {
  text = json::document_in(text);
  return contains(text, R"("operation_type")") && contains(text, R"("profiler_args")");
}

void read_json(Input& input, ReadContext& reading) {
  json::for_each_item(input, [&](std::string_view configuration, int64_t line) {
    bool is_counted = false;
    try {
      const std::string operation = json::to_string(json::member(configuration, "operation_type"), "operation_type");
      const auto dir = direction_of_operation(operation);
      if (!dir && !contains(operation, "conv")) return;
      is_counted = true;
      if (!reading.next_item()) return;
      if (!dir) throw Refusal("convrig does not read the operation {}", in_quotes(operation));
      Entry entry = configured_entry(*dir, configuration, reading.messages());
      entry.origin = input.place(line);
      reading.add(std::move(entry));
    } catch (const Refusal& refusal) {
      if (is_counted || reading.next_item()) reading.refuse(input.place(line), refusal.what());
    }
  });
}

void write_json(const Workload& workload, WriteContext& writing) {
  const WriteOptions& options = writing.options();
  const Settings settings{.form = options.ck_form,
                          .verify = options.ck_verify.value_or(0),
                          .init = 1,
                          .time = options.ck_time,
                          .wide_indices = true};
  IndentedJsonWriter out;  // So that the script's files and ours can be diffed.
  int64_t position = 0;
  out.array([&] {
    writing.for_each(restated_for_profiler(workload, writing), [&](const Entry& entry) {
      // run_ck_profiler.py needs a rank, so an entry without one gets its position.
      write_configuration(out, entry, entry.priority_rank.value_or(position + 1), settings);
      ++position;
      writing.drop_usage(entry);
    });
  });
  writing.text = out.text();
}

}  // namespace convrig::formats::ck
