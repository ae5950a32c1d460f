#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harness/check/host/ops.h"
#include "harness/check/host/simd.h"
#include "harness/devices/device.h"
#include "harness/devices/run_queue.h"
#include "support/host.h"

namespace convrig::devices {
namespace {

template <typename Work>
double microseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// Enough independent chains of vectors to fill two units of latency 5, and few enough to stay in sixteen registers.
constexpr int kChains = 12;

template <int kVectorBytes>
CONVRIG_VECTORISED float multiply_and_add(int64_t rounds, float factor) {
  using Vector = check::Vector<float, kVectorBytes>;
  Vector chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = Vector{} + static_cast<float>(i);
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * factor + factor;
  }
  Vector sum{};
  for (const Vector& chain : chains) sum += chain;
  float total = 0;
  for (size_t lane = 0; lane < kVectorBytes / sizeof(float); ++lane) total += sum[lane];
  return total;
}

CONVRIG_VECTORISED uint64_t read_words(const uint64_t* words, int64_t count) {
  uint64_t lanes[32] = {};
  for (int64_t i = 0; i + 32 <= count; i += 32) {
    for (int lane = 0; lane < 32; ++lane) lanes[lane] ^= words[i + lane];
  }
  uint64_t all = 0;
  for (const uint64_t lane : lanes) all ^= lane;
  return all;
}

// The slowest thread's time to read from its first cache at full speed. A lower clock lengthens that, and so does
// other work on the core's second hardware thread, which a virtual machine cannot otherwise see.
double yardstick_us(bool on_all_threads) {
  constexpr int64_t kWords = 2048;
  constexpr int kPasses = 50;
  alignas(64) static uint64_t words[kWords];
  double slowest = 0;
  // OpenMP's threads spin for a while afterwards, which would be in the way of a kernel that does not use them.
#pragma omp parallel reduction(max : slowest) if (on_all_threads)
  {
    const uint64_t* volatile opaque = words;
    volatile uint64_t kept = read_words(opaque, kWords);
    slowest = microseconds_of([&] {
      for (int pass = 0; pass < kPasses; ++pass) kept = read_words(opaque, kWords);
    });
    static_cast<void>(kept);
  }
  return slowest;
}

// The sum of each thread's best rate in short bursts that all threads run at once. Other programs slow only some
// bursts.
template <typename Burst>
double best_rate(int64_t bursts, double work_per_burst, const Burst& burst) {
  double rate = 0;
#pragma omp parallel reduction(+ : rate)
  for (int64_t i = 0; i < bursts; ++i) {
    rate = std::max(rate, work_per_burst / microseconds_of([&] { burst(omp_get_thread_num()); }));
  }
  return rate;
}

// The sizes of the second and later levels, summed over the caches that our threads use.
std::vector<int64_t> cache_sizes() {
  std::vector<int64_t> sizes;
  for (int index = 2;; ++index) {
    const std::filesystem::path folder = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}", index);
    const auto kilobytes = to_integer(split(small_file_text(folder / "size"), 'K').front());
    if (!kilobytes) return sizes;
    int sharers = 0;
    for (const char digit : small_file_text(folder / "shared_cpu_map")) {
      if (digit != ',')
        sharers += __builtin_popcount(static_cast<unsigned>(is_digit(digit) ? digit - '0' : digit - 'a' + 10));
    }
    sharers = std::max(sharers, 1);
    sizes.push_back((*kilobytes << 10) * ((omp_get_max_threads() + sharers - 1) / sharers));
  }
}

double empty_call_us() {
  constexpr int kCalls = 1000;
  void (*volatile const nothing)() = [] {};
  double least_us = HUGE_VAL;
  for (int i = 0; i < 5; ++i) {
    least_us = std::min(least_us, microseconds_of([&] {
                          for (int call = 0; call < kCalls; ++call) nothing();
                        }));
  }
  return least_us / kCalls;
}

class Cpu final : public Device {
 public:
  std::string name() const override { return host_cpu_name(); }
  std::map<std::string, std::string> details() const override {
    // A virtual machine's name for its processor may be that of several generations.
    std::vector<std::string_view> found;
    for (const char* flag : {"avx2", "avx512f", "avx512_vnni", "avx512_bf16", "avx512_fp16", "amx_tile", "sve"}) {
      if (host_cpu_has(flag)) found.emplace_back(flag);
    }
    return {{"threads", std::to_string(omp_get_max_threads())}, {"instructions", join(found, " ")}};
  }
  check::DeviceOps& ops() override { return ops_; }

  double run_once(const std::function<void()>& launch) override { return time_of(launch); }

  Sampler sampler(Timed timed) override {
    const bool cold = timed.cache == CacheMode::cold;
    const double calls = cold ? 1 : std::clamp(std::floor(timed.sample_us / timed.estimate_us), 1.0, 100.0);
    // Another kernel may have run in between, and the caches hold what that one needed.
    const bool warm_up = !cold && timed.estimate_us < policy().long_call_us;
    return [this, cold, calls, warm_up, timed = std::move(timed)] {
      if (cold) flush_caches();
      if (warm_up) timed.launch();
      const double time_us = time_of([&] {
        for (int call = 0; call < calls; ++call) timed.launch();
      });
      conditions_.yardstick_us = yardstick_us(timed.uses_openmp);
      return time_us / calls;
    };
  }

  Conditions conditions() const override { return conditions_; }

  SamplingPolicy policy() const override {
    return {.racing_sample_us = 50,
            .final_sample_us = 100,
            .least_final_samples = 5,
            .most_final_samples = 15,
            .final_us = 15'000,
            .long_call_us = 500,
            .least_share_of_first = 0.6,
            .most_share_of_first = 1.2,
            .patience_us = 100'000,
            .least_sliced_flops = 2e7,
            .least_sliced_bytes = 4e6,
            .least_screened_us = 10'000};
  }

  Roofline measure_roofline() override {
    const double f32 = check::with_vector_bytes([](auto bytes) {
      constexpr int64_t kRounds = 20'000;
      constexpr int64_t kLanes = bytes() / sizeof(float);
      volatile float factor = 0.5F;
      return 1e-6 * best_rate(100, 2.0 * kChains * kLanes * kRounds, [&](int) {
               volatile const float kept = multiply_and_add<bytes()>(kRounds, factor);
               static_cast<void>(kept);
             });
    });
    // What each extension's instructions multiply per cycle, over f32's.
    const bool vnni = host_cpu_has("avx512_vnni") || host_cpu_has("avx_vnni") || host_cpu_has("asimddp");
    Roofline roofline;
    roofline.peak(Dtype::f32) = roofline.peak(Dtype::tf32) = f32;
    roofline.peak(Dtype::bf16) = f32 * (host_cpu_has("amx_bf16") ? 16 : host_cpu_has("avx512_bf16") ? 2 : 1);
    roofline.peak(Dtype::f16) = f32 * (host_cpu_has("amx_fp16") ? 16 : host_cpu_has("avx512_fp16") ? 2 : 1);
    roofline.peak(Dtype::i8) = f32 * (host_cpu_has("amx_int8") ? 32 : vnni ? 4 : 2);
    constexpr int kPasses = 8;
    for (const int64_t size : caches_) roofline.caches.push_back({size, read_gbps(size / 4, kPasses)});
    // A server's cache holds hundreds of megabytes, and a pass so long is steady by itself.
    constexpr int64_t kEnoughBytes = 1 << 30;
    roofline.memory_gbps = read_gbps(flush_bytes(), std::clamp<int64_t>(kEnoughBytes / flush_bytes(), 2, kPasses));
    flush_memory_.reset();
    roofline.launch_us = empty_call_us();
    return roofline;
  }

 private:
  template <typename Work>
  double time_of(const Work& work) {
    // The system's own brief wake-ups stay below this.
    constexpr double kHarmlessShare = 0.02;
    run_queue_.start();
    const double time_us = microseconds_of(work);
    const double waited_us = run_queue_.longest_wait_us();
    conditions_ = {.disturbed = waited_us > kHarmlessShare * time_us, .waited_us = waited_us};
    return time_us;
  }

  int64_t flush_bytes() const { return std::max<int64_t>(caches_.empty() ? 0 : 3 * caches_.back(), 64 << 20); }

  const uint64_t* flush_words() {
    if (!flush_memory_) {
      flush_memory_ = ops_.allocate(flush_bytes());
      ops_.set_bytes(flush_memory_.get(), flush_bytes(), 1);
    }
    return reinterpret_cast<const uint64_t*>(flush_memory_.get());
  }

  // Each thread reads its own part of the first `bytes`, over and over.
  double read_gbps(int64_t bytes, int64_t passes) {
    const uint64_t* words = flush_words();
    const int64_t each = bytes / 8 / omp_get_max_threads();
    return 1e-3 * best_rate(passes, 8.0 * static_cast<double>(each), [&](int thread) {
             volatile const uint64_t kept = read_words(words + thread * each, each);
             static_cast<void>(kept);
           });
  }

  // By reading, which leaves no dirty lines for the kernel to pay for.
  void flush_caches() { read_gbps(flush_bytes(), 1); }

  check::HostOps ops_;
  std::vector<int64_t> caches_ = cache_sizes();
  check::Memory flush_memory_;
  RunQueueWatch run_queue_;
  Conditions conditions_;
};

}  // namespace

std::unique_ptr<Device> open_cpu() {
  // oneDNN divides its work among as many threads as OpenMP promises, and leaves out the share of any that is missing.
  omp_set_dynamic(0);
  omp_set_max_active_levels(std::max(1, omp_get_max_active_levels()));
  omp_set_num_threads(std::min(omp_get_max_threads(), omp_get_thread_limit()));
  return std::make_unique<Cpu>();
}

void unpin_this_thread() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(static_cast<size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(static_cast<size_t>(id), &cores);
  }
  if (CPU_COUNT(&cores) > 0) ::sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace convrig::devices
