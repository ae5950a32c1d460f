#include "harness/runners/python/kernel.h"

#include <omp.h>

#include <algorithm>
#include <cmath>

#include "harness/timing/event_samples.h"

namespace convrig::runners::python {
namespace {

Record timing_request(std::string_view op, int calls, int count) {
  Record request;
  request.add_text("op", op);
  request.add("calls", int64_t{calls});
  request.add("count", int64_t{count});
  return request;
}

std::vector<double> microseconds_in(const Record& reply) {
  const Record::Integers picoseconds = reply.integers("picoseconds").value();
  std::vector<double> times(picoseconds.begin(), picoseconds.end());
  for (double& time : times) time /= 1e6;
  return times;
}

}  // namespace

// Waits for what the checker has queued, since the worker has a queue of its own. The checker's idle threads would
// spin on the cores that the worker is about to need.
Record KernelContext::ask_about(Worker& worker, const Layer& layer, Record request, const Operands& operands) const {
  const void* data = operands[kX].data;
  char byte = 0;
  ops->download(&byte, data, 1);
  omp_pause_resource_all(omp_pause_hard);
  layer.add_offsets(request, operands, describe_block(data, request));
  request.add("flush_bytes", flush_bytes);
  return worker.ask(request);
}

int KernelContext::calls_per_sample(double estimate_us) const {
  return flush_bytes > 0 ? 1 : timing::calls_per_sample(policy.final_sample_us, estimate_us);
}

bool KernelContext::warms_up(double estimate_us) const {
  return flush_bytes == 0 && timing::needs_warm_up(estimate_us);
}

std::vector<double> KernelContext::times_in(const Record& reply, int calls, Worker& worker) {
  const std::string timer = reply.text("timer");
  if (timer != "host" && !event_costs_us.contains(timer)) {
    const double cost = timing::event_cost_us([&](int empty_calls, int count) {
      Record request = timing_request("time_nothing", empty_calls, count);
      request.add_text("timer", timer);
      return microseconds_in(worker.ask(request));
    });
    event_costs_us[timer] = cost;
  }
  std::vector<double> times = microseconds_in(reply);
  for (double& time_us : times) time_us = timing::per_call_us(time_us, event_costs_us[timer], calls);
  return times;
}

PythonKernel::PythonKernel(KernelContext& context, const Layer& layer, Worker& worker, Result& result)
    : context_(context), layer_(layer), worker_(worker) {
  launcher_.launch = [this, &result](const Operands& operands, std::span<void* const>) {
    const Record reply = ask_about("run", operands);
    result.ran_as = reply.text("ran_as");
    // On a GPU, PyTorch runs any of the library's engines, whatever that one documents of NaNs and of its range.
    launcher_.loose_nans = launcher_.narrow_range = reply.flag("has_licence").value_or(false);
  };
}

// The worker idles between requests, so it is asked at once for all the samples that the race is likely to want.
timing::Sample PythonKernel::sample(const check::TestBuffers& buffers, timing::SamplingPhase /*phase*/) {
  if (samples_us_.empty()) {
    ask_about("load", buffers.operands());
    take_samples(1, 2);
    if (calls_per_sample() > 1) samples_us_.clear();
  }
  if (samples_used_ == samples_us_.size()) {
    const devices::SamplingPolicy& policy = context_.policy;
    const double wanted = std::clamp<double>(std::ceil(policy.final_us / estimate_us_), policy.least_final_samples,
                                             policy.most_final_samples);
    take_samples(calls_per_sample(), std::max(1, static_cast<int>(wanted) - static_cast<int>(samples_used_)));
  }
  return {samples_us_[samples_used_++]};
}

void PythonKernel::replay(const check::TestBuffers& buffers) {
  ask_about("load", buffers.operands());
  ask_for_times(calls_per_sample(), 1);
  ask_about("store", buffers.operands());
}

Record PythonKernel::ask_about(std::string_view op, const Operands& operands) {
  return context_.ask_about(worker_, layer_, layer_.request(op), operands);
}

int PythonKernel::calls_per_sample() const { return context_.calls_per_sample(estimate_us_); }

Record PythonKernel::ask_for_times(int calls, int count) {
  Record request = timing_request("time", calls, count);
  request.add("warms_up", context_.warms_up(estimate_us_));
  return worker_.ask(request);
}

void PythonKernel::take_samples(int calls, int count) {
  for (const double time_us : context_.times_in(ask_for_times(calls, count), calls, worker_)) {
    samples_us_.push_back(time_us);
    estimate_us_ = std::min(estimate_us_, time_us);
  }
}

}  // namespace convrig::runners::python
