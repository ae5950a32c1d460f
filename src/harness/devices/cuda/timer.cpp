#include "harness/devices/cuda/timer.h"

#include <algorithm>

#include "harness/devices/cuda/kernels.h"
#include "harness/timing/event_samples.h"

namespace convrig::devices::cuda {
namespace {

Event new_event() {
  cudaEvent_t event = nullptr;
  require(cudaEventCreate(&event));
  return Event(event);
}

}  // namespace

Timer::Timer(cudaStream_t stream, std::function<void()> flush)
    : stream_(stream),
      flush_(std::move(flush)),
      start_(new_event()),
      stop_(new_event()),
      gate_flags_(mapped_memory(2 * sizeof(int))) {}

void Timer::queue(const Script& script, unsigned event_flags) {
  if (script.before) script.before();
  require(cudaEventRecordWithFlags(start_.get(), stream_, event_flags));
  for (int call = 0; call < script.calls; ++call) script.call();
  require(cudaEventRecordWithFlags(stop_.get(), stream_, event_flags));
}

double Timer::elapsed_us() {
  require(cudaStreamSynchronize(stream_));
  float milliseconds = 0;
  require(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
  return 1e3 * milliseconds;
}

double Timer::run_once(const std::function<void()>& launch) {
  queue({nullptr, launch, 1}, cudaEventRecordDefault);
  return elapsed_us();
}

Sampler Timer::as_graph(const Script& script) {
  require(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
  bool captured = true;
  try {
    queue(script, cudaEventRecordExternal);
  } catch (const std::runtime_error&) {
    captured = false;  // If it was no fault of capturing, it will happen again behind the gate.
  }
  cudaGraph_t recorded = nullptr;
  captured &= cudaStreamEndCapture(stream_, &recorded) == cudaSuccess;
  const Graph graph(recorded);
  cudaGraphExec_t instance = nullptr;
  if (!captured || cudaGraphInstantiateWithFlags(&instance, graph.get(), 0) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  const std::shared_ptr<CUgraphExec_st> replay = GraphExec(instance);
  require(cudaGraphUpload(replay.get(), stream_));
  // On a GPU that other processes use, driver 580 can hang if a graph with branches is launched during its upload.
  require(cudaStreamSynchronize(stream_));
  return [this, replay] {
    require(cudaGraphLaunch(replay.get(), stream_));
    return elapsed_us();
  };
}

Sampler Timer::behind_gate(const Script& script) {
  return [this, script] {
    auto* open = static_cast<volatile int*>(gate_flags_.get());
    volatile int* timed_out = open + 1;
    // A stalled host makes the gate give up once. If it does so every time, the launch itself waits for the GPU, and
    // that wait is then a true part of the kernel's time.
    constexpr int kTries = 2;
    double time_us = 0;
    for (int attempt = 0; attempt < kTries && (attempt == 0 || *timed_out != 0); ++attempt) {
      *open = 0;
      *timed_out = 0;
      queue_gate(open, timed_out, stream_);
      queue(script, cudaEventRecordDefault);
      *open = 1;
      time_us = elapsed_us();
    }
    return time_us;
  };
}

double Timer::event_cost_us(bool in_graph) {
  std::optional<double>& cost = event_costs_us_[in_graph ? 1 : 0];
  if (cost) return *cost;
  const auto nothing = [this] { queue_nothing(stream_); };
  run_once(nothing);
  cost = timing::event_cost_us([&](int calls, int count) {
    const Script script{nothing, nothing, calls};
    std::vector<double> times(static_cast<size_t>(count));
    std::generate(times.begin(), times.end(), in_graph ? as_graph(script) : behind_gate(script));
    return times;
  });
  return *cost;
}

Sampler Timer::sampler(const Timed& timed) {
  Script script{flush_, timed.launch, 1};
  if (timed.cache == CacheMode::warm) {
    script.calls = timing::calls_per_sample(timed.sample_us, timed.estimate_us);
    script.before = timing::needs_warm_up(timed.estimate_us) ? timed.launch : nullptr;
  } else {
    flush_();  // Its first call allocates, which a capture must not.
  }
  Sampler sample = timed.may_capture ? as_graph(script) : nullptr;
  const double event_cost = event_cost_us(sample != nullptr);
  if (!sample) sample = behind_gate(script);
  return [sample, event_cost, calls = script.calls] { return timing::per_call_us(sample(), event_cost, calls); };
}

}  // namespace convrig::devices::cuda
