#include "workloads/formats/pytorch/profiler_trace.h"

#include <algorithm>
#include <cmath>

#include "support/io/json_text.h"

namespace convrig::formats::pytorch {

enum class Category { op, launch, kernel, transfer, python, other };

namespace {

constexpr std::string_view kModulePrefix = "nn.Module: ";

// With their quotes. The second spellings are those of 2021.
Category category_of(std::string_view cat) {
  if (cat == R"("cpu_op")" || cat == R"("Operator")") return Category::op;
  if (cat == R"("cuda_runtime")" || cat == R"("cuda_driver")" || cat == R"("Runtime")") return Category::launch;
  if (cat == R"("xpu_runtime")" || cat == R"("privateuse1_runtime")") return Category::launch;
  if (cat == R"("kernel")" || cat == R"("Kernel")") return Category::kernel;
  if (cat == R"("python_function")") return Category::python;
  const bool is_transfer =
      cat == R"("gpu_memset")" || cat == R"("gpu_memcpy")" || cat == R"("Memset")" || cat == R"("Memcpy")";
  return is_transfer ? Category::transfer : Category::other;
}

// From microseconds. A double would lose the last digits of a 16-digit time with decimals.
int64_t nanoseconds(std::string_view text) {
  constexpr uint64_t kLatestUs = 9'000'000'000'000'000;
  text = json::unquoted(text);
  uint64_t whole = 0;
  size_t i = 0;
  for (; i < text.size() && is_digit(text[i]) && whole < kLatestUs; ++i)
    whole = 10 * whole + static_cast<uint64_t>(text[i] - '0');
  uint64_t fraction = 0;
  if (i < text.size() && text[i] == '.') {
    for (uint64_t scale = 1000; ++i < text.size() && is_digit(text[i]); scale /= 10)
      fraction += scale * static_cast<uint64_t>(text[i] - '0');
  }
  if (i == text.size() && whole < kLatestUs) return static_cast<int64_t>(1000 * whole + (fraction + 5) / 10);
  const auto time_us = to_real(text);
  if (!time_us || std::abs(*time_us) >= kLatestUs) throw Refusal("{} is no time in microseconds", in_quotes(text));
  return std::llround(*time_us * 1000);
}

std::optional<int64_t> correlation_in(json::Cursor args) {
  while (args.next()) {
    if (args.key() == "correlation") return to_integer(args.value());
  }
  return std::nullopt;
}

// A kernel's tid is its stream: 7, or in 2021 "stream 7".
int64_t stream_of(std::string_view tid) { return to_integer(tid.substr(tid.rfind(' ') + 1)).value_or(0); }

// The parallel arrays of an operation's args, each with an item per argument.
struct InputArrays {
  std::string_view sizes, strides, types, values;
};

InputArrays arrays_in(json::Cursor args) {
  InputArrays arrays;
  while (args.next()) {
    if (args.key() == "Input Dims" || args.key() == "Input dims") arrays.sizes = args.value();
    if (args.key() == "Input Strides") arrays.strides = args.value();
    if (args.key() == "Input type") arrays.types = args.value();
    if (args.key() == "Concrete Inputs") arrays.values = args.value();
  }
  return arrays;
}

TracedCalls::Arguments arguments_in(const InputArrays& arrays) {
  const auto sizes = json::items(arrays.sizes);
  const auto strides = json::items(arrays.strides);
  const auto types = json::items(arrays.types);
  const auto values = json::items(arrays.values);
  if (sizes.empty() || types.empty()) return {.lack = TracedCalls::Lack::shapes};
  if (values.empty()) return {.lack = TracedCalls::Lack::values};
  TracedCalls::Arguments arguments{.records_strides = !strides.empty()};
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto item = [&](const auto& array) { return i < array.size() ? json::unquoted(array[i]) : ""; };
    arguments.positional.push_back(
        {std::string(item(types)), values_in(item(sizes)), values_in(item(strides)), values_in(item(values))});
  }
  return arguments;
}

}  // namespace

struct ProfilerTrace::Event {
  Category category = Category::op;  // A build without Kineto writes none.
  std::string_view text, name, pid, tid, ts, dur;
  json::Cursor args{""};

  /// False, as soon as that shows, for an event of no interest.
  [[gnu::flatten]] bool read(std::string_view json) {
    constexpr int kWanted = 8;
    text = json;
    bool is_complete = false;
    int found = 0;
    for (json::Cursor member(json); found < kWanted && member.next(); ++found) {
      const std::string_view key = member.key();
      if (key == "ph") {
        is_complete = member.value() == R"("X")";
        if (!is_complete) return false;
      } else if (key == "cat") {
        category = category_of(member.value());
        if (category == Category::other) return false;
      } else if (key == "args") {
        args = member.inside();
      } else if (auto* field = key == "name"  ? &name
                               : key == "pid" ? &pid
                               : key == "tid" ? &tid
                               : key == "ts"  ? &ts
                               : key == "dur" ? &dur
                                              : nullptr) {
        *field = json::unquoted(member.value());
        if (category == Category::python && !name.empty() && !name.starts_with(kModulePrefix)) return false;
      } else {
        --found;
      }
    }
    return is_complete;
  }
};

void ProfilerTrace::take_op(const Event& event, int64_t line) {
  auto kind = TracedCalls::plain_kind(event.name);
  if (!kind) {
    const InputArrays arrays = arrays_in(event.args);
    key_.assign(event.name).append(arrays.sizes).append(arrays.strides).append(arrays.types).append(arrays.values);
    kind = calls_.call_kind(event.name, key_, line, [&] {
      json::require_unwrapped(event.text);
      return arguments_in(arrays);
    });
  }
  timeline_.switch_to(event.pid, event.tid);
  timeline_.add_op(nanoseconds(event.ts), nanoseconds(event.dur), *kind);
}

void ProfilerTrace::take_event(std::string_view json, int64_t line) {
  Event event;
  try {
    if (!event.read(json)) return;
    if (event.category == Category::op) return take_op(event, line);
    if (event.category == Category::python) {
      if (!event.name.starts_with(kModulePrefix)) return;
      timeline_.switch_to(event.pid, event.tid);
      return timeline_.add_module(nanoseconds(event.ts), nanoseconds(event.dur),
                                  event.name.substr(kModulePrefix.size()));
    }
    const auto correlation = correlation_in(event.args);
    if (!correlation) return;
    if (event.category == Category::launch) {
      timeline_.switch_to(event.pid, event.tid);
      timeline_.add_launch(nanoseconds(event.ts), *correlation);
    } else {
      timeline_.add_kernel(event.pid, stream_of(event.tid), *correlation, nanoseconds(event.ts), nanoseconds(event.dur),
                           event.category == Category::kernel ? event.name : "");
    }
  } catch (const Refusal& refusal) {
    // With with_stack=True, PyTorch can write broken JSON in events that do not matter here.
    const bool may_matter = event.name.empty() ? contains(json, "::_conv") || contains(json, "convolution_backward")
                                               : !TracedCalls::plain_kind(event.name);
    if (may_matter && event.category != Category::python && reading_.next_item())
      reading_.refuse(input_.place(line), refusal.what());
  }
}

void ProfilerTrace::take_device(std::string_view json) {
  try {
    const std::string_view name = json::member(json, "name");
    if (contains(name, "AMD") || contains(name, "Radeon") || contains(name, "Instinct")) note_rocm();
    compute_major_ = std::max(compute_major_.value_or(0), to_integer(json::member(json, "computeMajor")).value_or(0));
  } catch (const Refusal& refusal) {
    reading_.messages().warn(fmt::format("{}: deviceProperties: {}", input_.name(), refusal.what()));
  }
}

void ProfilerTrace::finish() && {
  if (!timeline_.has_ops()) {
    if (timeline_.has_gpu_work()) {
      reading_.explain_emptiness(
          "it has kernels but no operations; profile with ProfilerActivity.CPU too, and record_shapes=True");
    }
    return;
  }
  constexpr int64_t kAmpere = 8;
  const Gpu gpu = is_rocm_                     ? Gpu::without_tf32
                  : !compute_major_            ? Gpu::unknown
                  : *compute_major_ >= kAmpere ? Gpu::with_tf32
                                               : Gpu::without_tf32;
  // An operation's own duration is host time, which says nothing about a GPU.
  const bool on_cpu =
      !timeline_.has_gpu_work() && !calls_.has_gpu_backend() && (!compute_major_ || calls_.has_cpu_backend());
  Timeline::Summary summary = std::move(timeline_).summarise(calls_, on_cpu);
  if (summary.other_time_us) reading_.add_other_time(*summary.other_time_us);
  calls_.add_to_reading(summary.ops, gpu, summary.kernel_names);
}

}  // namespace convrig::formats::pytorch
