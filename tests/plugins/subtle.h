#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include "faults.h"

// Kernels that are right on ordinary data in their first calls, and have the faults that only the probes find. They
// compute on the host, so that the CPU's and the GPU's are the same.
namespace subtle {

using convrig::ScalarType;
using Values = std::vector<float>;

constexpr std::string_view kNames[] = {"honest",
                                       "honest_spread",
                                       "documented_nan",
                                       "documented_range",
                                       "zero_value",
                                       "zero_row",
                                       "zero_tile",
                                       "zero_filter",
                                       "range_clamps_input",
                                       "range_clamps_result",
                                       "range_flushes_a",
                                       "range_flushes_b",
                                       "nan_to_zero",
                                       "nan_in_b_to_zero",
                                       "nan_clamps_infinity",
                                       "nan_next_image",
                                       "narrow_a_in_bf16",
                                       "narrow_b_in_f16",
                                       "narrow_result",
                                       "narrow_sums",
                                       "narrow_one_half",
                                       "stale_by_address",
                                       "stale_by_first_values",
                                       "stale_by_sample",
                                       "stale_by_sum",
                                       "stale_pointers",
                                       "later_after_60_calls",
                                       "later_one_in_ten",
                                       "skips_if_written",
                                       "skips_if_remembered",
                                       "early_return",
                                       "early_without_waiting"};

struct Tensors {
  void* a;
  void* b;
  void* result;
};

inline Tensors tensors_in(const convrig_problem& p, const convrig_buffers& buffers) {
  if (p.direction == CONVRIG_FWD) return {buffers.x, buffers.w, buffers.y};
  return p.direction == CONVRIG_BWD_DATA ? Tensors{buffers.y, buffers.w, buffers.x}
                                         : Tensors{buffers.x, buffers.y, buffers.w};
}

class Kernel {
 public:
  Kernel(const convrig_problem& problem, std::string_view name)
      : p_(problem),
        name_(name),
        a_(p_.direction == CONVRIG_BWD_DATA ? p_.y : p_.x),
        b_(p_.direction == CONVRIG_BWD_WEIGHT ? p_.y : p_.w),
        result_(faults::result_of(p_)) {}

  bool is(std::string_view name) const { return name_ == name; }
  std::array<size_t, 3> bytes() const {
    const auto each = static_cast<size_t>(size_of(type_));
    return {each * count(a_), each * count(b_), each * count(result_)};
  }

  // The tensors that it really uses, when it is given these.
  Tensors choose(const convrig_buffers& buffers) {
    if (!first_ || !is("stale_pointers")) first_ = tensors_in(p_, buffers);
    return *first_;
  }

  // `on_host` holds the values of `given`.
  void run(const Tensors& on_host, const Tensors& given) {
    ++calls_;
    Values a = read(on_host.a, a_);
    Values b = read(on_host.b, b_);
    if (is("zero_filter") && are_zero(b)) return;
    const bool is_repeat = a == last_a_ && b == last_b_;
    if (is("skips_if_written") && is_repeat && convrig::load_value(on_host.result, type_, 0) == stored_first_) return;
    const bool recalls = (is("skips_if_remembered") && is_repeat) ||
                         (is("stale_by_sample") && calls_ > 1 && sample(a, b) == sample(last_a_, last_b_));
    last_a_ = a;
    last_b_ = b;
    if (!recalls) last_result_ = computed(std::move(a), recalled(std::move(b), given.b));
    for (size_t i = 0; i < last_result_.size(); ++i)
      convrig::store_value(on_host.result, type_, static_cast<int64_t>(i), last_result_[i]);
    stored_first_ = convrig::load_value(on_host.result, type_, 0);
  }

 private:
  static size_t count(const convrig_tensor& tensor) { return static_cast<size_t>(tensor.elements); }
  static bool are_zero(std::span<const float> values) {
    return std::all_of(values.begin(), values.end(), [](float value) { return value == 0; });
  }
  static Values sample(const Values& a, const Values& b) {
    Values taken;
    for (size_t i = 0; i < 8; ++i) taken.insert(taken.end(), {a[i * a.size() / 8], b[i * b.size() / 8]});
    return taken;
  }
  template <typename Change>
  void change(std::string_view name, Values& values, const Change& to) const {
    if (is(name)) std::transform(values.begin(), values.end(), values.begin(), to);
  }

  Values read(const void* data, const convrig_tensor& tensor) const {
    Values values(count(tensor));
    for (size_t i = 0; i < values.size(); ++i) values[i] = convrig::load_value(data, type_, static_cast<int64_t>(i));
    return values;
  }

  // A repacked b, kept for as long as its key stays the same.
  Values recalled(Values b, const void* address) {
    std::vector<double> key;
    if (is("stale_by_address")) key = {static_cast<double>(reinterpret_cast<uintptr_t>(address))};
    if (is("stale_by_first_values")) key.assign(b.begin(), b.begin() + 8);
    if (is("stale_by_sum")) key = {std::accumulate(b.begin(), b.end(), 0.0), b.front(), b.back()};
    if (key.empty() || key != key_) packed_ = std::move(b);
    key_ = key;
    return packed_;
  }

  Values convolved(Values a, Values b) const {
    convrig_problem p = p_;
    p.dtype = CONVRIG_F32;
    Values result(count(result_));
    convrig_buffers buffers{sizeof buffers, a.data(), b.data(), result.data()};
    if (p.direction == CONVRIG_BWD_DATA) std::swap(buffers.x, buffers.y);
    if (p.direction == CONVRIG_BWD_WEIGHT) std::swap(buffers.w, buffers.y);
    const faults::Job job{p, buffers, faults::Fault::good};
    for (int64_t i = 0; i < result_.elements; ++i) faults::compute(job, i);
    return result;
  }

  Values summed_in_bf16(const Values& a, const Values& b) const {
    constexpr size_t kParts = 5;
    Values sums(count(result_));
    for (size_t part = 0; part < kParts; ++part) {
      Values of_part = b;
      for (size_t i = 0; i < b.size(); ++i) of_part[i] = i % kParts == part ? b[i] : 0;
      const Values terms = convolved(a, of_part);
      for (size_t i = 0; i < sums.size(); ++i) sums[i] = faults::rounded(sums[i] + terms[i], ScalarType::bf16);
    }
    return sums;
  }

  // What follows a run of zeros is lost, as by a pointer that is not moved on.
  static void lose_after_zeros(Values& values, size_t length, size_t step) {
    const Values given = values;
    for (size_t first = 0; first + length < given.size(); ++first) {
      bool is_zero = first / step % length == 0 && first + length * step < given.size();
      for (size_t i = 0; i < length && is_zero; ++i) is_zero = given[first + i * step] == 0;
      if (is_zero) values[first + length * step] = 1;
    }
  }

  void spoil_inputs(Values& a, Values& b) {
    const auto flush = [](float value) { return std::abs(value) < 1e-5F ? 0 : value; };
    const auto drop_nan = [](float value) { return std::isnan(value) ? 0 : value; };
    const auto in_f16 = [](float value) { return faults::rounded(value, ScalarType::f16); };
    const auto clamp = [](float value) { return std::isfinite(value) ? std::clamp(value, -8192.0F, 8192.0F) : value; };
    change("zero_value", a, [](float value) { return value == 0 ? 1 : value; });
    const int64_t width = (p_.direction == CONVRIG_BWD_DATA ? p_.output : p_.input)[2];
    if (is("zero_row")) lose_after_zeros(a, static_cast<size_t>(width), static_cast<size_t>(a_.axis_stride[2]));
    if (is("zero_tile")) lose_after_zeros(a, 16, 1);
    change("range_clamps_input", a, clamp);
    change("documented_range", a, clamp);
    change("range_flushes_a", a, flush);
    change("range_flushes_b", b, flush);
    change("nan_to_zero", a, drop_nan);
    change("documented_nan", a, drop_nan);
    change("nan_in_b_to_zero", b, drop_nan);
    change("narrow_a_in_bf16", a, [](float value) { return faults::rounded(value, ScalarType::bf16); });
    change("narrow_b_in_f16", b, in_f16);
    if (is("narrow_one_half")) std::transform(a.begin(), a.begin() + a_.elements / 2, a.begin(), in_f16);
    if ((is("later_after_60_calls") && calls_ > 60) || (is("later_one_in_ten") && chance_() % 10 == 0))
      b[b.size() / 3] = 0;
  }

  Values computed(Values a, Values b) {
    spoil_inputs(a, b);
    Values result = is("narrow_sums") ? summed_in_bf16(a, b) : convolved(a, b);
    change("range_clamps_result", result,
           [](float value) { return std::isfinite(value) ? std::clamp(value, -4096.0F, 4096.0F) : value; });
    change("nan_clamps_infinity", result,
           [](float value) { return std::isinf(value) ? std::copysign(6e4F, value) : value; });
    change("narrow_result", result, [](float value) { return faults::rounded(value, ScalarType::f16); });
    // Padding that is read from the end of an image, and multiplied by 0.
    for (int64_t image = 0; image < p_.n && p_.direction != CONVRIG_BWD_WEIGHT; ++image) {
      const float masked = 0 * a[static_cast<size_t>((image + 1) * a_.outer_stride - 1)];
      if (is("honest_spread"))
        result[static_cast<size_t>(image * result_.outer_stride + result_.axis_stride[1] - 1)] += masked;
      if (is("nan_next_image") && image + 1 < p_.n)
        result[static_cast<size_t>((image + 1) * result_.outer_stride)] += masked;
    }
    return result;
  }

  convrig_problem p_;
  std::string_view name_;
  convrig_tensor a_, b_, result_;
  ScalarType type_ = faults::element_of(p_, false);
  int calls_ = 0;
  std::optional<Tensors> first_;
  Values last_a_, last_b_, last_result_, packed_;
  float stored_first_ = 0;
  std::vector<double> key_;
  std::minstd_rand chance_{std::random_device()()};
};

/// `Launcher` is made of a problem and a kernel's name, and has launch(buffers).
template <typename Launcher>
convrig_backend backend(convrig_device_kind kind) {
  convrig_backend made{sizeof made, CONVRIG_PLUGIN_VERSION, "subtle", kind, CONVRIG_NO_CONVERSIONS};
  made.list = [](void*, const convrig_problem* p, convrig_listing* listing, convrig_text*) {
    if (p->dtype == CONVRIG_I8 || p->w.elements < 8) return CONVRIG_UNSUPPORTED;
    for (const std::string_view name : kNames) {
      const int flags = name == "documented_nan"     ? CONVRIG_LOOSE_NANS
                        : name == "documented_range" ? CONVRIG_NARROW_RANGE
                                                     : 0;
      listing->add(listing, name.data(), nullptr, static_cast<uint32_t>(flags));
    }
    return CONVRIG_OK;
  };
  made.build = [](void*, void*, const convrig_problem* p, size_t position, convrig_kernel* kernel, convrig_text*) {
    kernel->handle = new Launcher(*p, kNames[position]);
    return CONVRIG_OK;
  };
  made.launch = [](void*, void* handle, const convrig_problem*, const convrig_buffers* buffers, convrig_text*) {
    return static_cast<Launcher*>(handle)->launch(*buffers);
  };
  made.release = [](void*, void* handle) { delete static_cast<Launcher*>(handle); };
  return made;
}

}  // namespace subtle
