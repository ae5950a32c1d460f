#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/result.h"
#include "harness/check/device_ops.h"
#include "harness/devices/roofline.h"

namespace convrig::devices {

enum class Kind { cpu, cuda };

struct DeviceId {
  Kind kind = Kind::cpu;
  int index = 0;
};

/// The device can do no more work in this process, as after a kernel's illegal access.
class DeviceLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What is to be timed, and how.
struct Timed {
  std::function<void()> launch;
  bool may_capture = false;  ///< In a CUDA graph.
  CacheMode cache = CacheMode::warm;
  double estimate_us = 0;  ///< Of one call.
  double sample_us = 0;    ///< Short calls are repeated until a sample is about this long.
  bool uses_openmp = false;
};

/// What else went on while a time was taken.
struct Conditions {
  bool disturbed = false;              ///< The time includes waiting for a processor that another program had.
  double waited_us = 0;                ///< The longest that any thread waited so.
  std::optional<double> yardstick_us;  ///< How long a fixed loop took straight afterwards.
};

/// Takes one sample: the microseconds of one call. Whatever it runs has finished when it returns.
using Sampler = std::function<double()>;

/// How long to sample on a device.
struct SamplingPolicy {
  double racing_sample_us = 0;
  double final_sample_us = 0;
  int least_final_samples = 0;
  int most_final_samples = 0;
  double final_us = 0;
  /// A second call of at least this long, timed by run_once, is as good as a warm sample, unless a stall lengthened it.
  /// The sign that none did is that it took between these shares of the first call's time.
  double long_call_us = 0;
  double least_share_of_first = 0;
  double most_share_of_first = 0;
  /// How long one kernel's disturbed samples are taken again.
  double patience_us = 0;
  /// One final sample is enough of a call this long, if it agrees with the checked calls.
  double lone_sample_us = HUGE_VAL;

  /// A problem gets slices if it has this much arithmetic, or this many bytes.
  double least_sliced_flops = HUGE_VAL;
  double least_sliced_bytes = HUGE_VAL;
  /// A library's kernels are all timed on the slices first, unless the roofline is quicker than this.
  double least_screened_us = 0;
};

/// Owns the memory, the reference and the clock, so that no back end marks its own work.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  /// What else its results depend on, such as the driver or the number of threads.
  virtual std::map<std::string, std::string> details() const = 0;
  /// How many devices of its kind the machine has.
  virtual int count() const { return 1; }
  virtual check::DeviceOps& ops() = 0;

  /// The queue on which kernels are launched, if the device has one.
  virtual void* stream() { return nullptr; }
  /// Lets the calling thread use the device.
  virtual void enter_thread() {}

  /// Runs `launch` to its end, and returns roughly how many microseconds that took.
  virtual double run_once(const std::function<void()>& launch) = 0;
  virtual Sampler sampler(Timed timed) = 0;
  /// Of the latest time from either of those.
  virtual Conditions conditions() const { return {}; }
  virtual SamplingPolicy policy() const = 0;
  virtual Roofline measure_roofline() = 0;
};

/// Throws an Error that says why the device cannot be used.
std::unique_ptr<Device> open_device(DeviceId id);
std::unique_ptr<Device> open_cpu();
/// OpenMP pins the main thread with its others, and each thread that a kernel starts would inherit that one core.
void unpin_this_thread();

/// Whether the machine has an NVIDIA GPU, usable or not. It loads nothing.
bool nvidia_gpu_present();

}  // namespace convrig::devices
