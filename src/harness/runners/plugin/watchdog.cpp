#include "harness/runners/plugin/watchdog.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <system_error>

namespace convrig::runners::plugin {
namespace {

thread_local int own_slot = 0;

template <size_t kSize>
void write_name(char (&place)[kSize], const std::string& name) {
  place[name.copy(place, kSize - 1)] = '\0';
}

}  // namespace

struct WatchdogTable::Slot {
  std::atomic<int64_t> since;  // The clock's count, or 0 while idle.
  int64_t job;
  char backend[kLongestName + 1];
  char kernel[kLongestName + 1];
};

WatchdogTable::WatchdogTable() : WatchdogTable(process::Descriptor(::memfd_create("convrig-activity", MFD_CLOEXEC))) {}

WatchdogTable::WatchdogTable(process::Descriptor memory) : memory_(std::move(memory)) {
  constexpr size_t kBytes = kSlots * sizeof(Slot);
  void* mapped = ::ftruncate(descriptor(), kBytes) == 0
                     ? ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), 0)
                     : MAP_FAILED;
  if (mapped == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot share memory with a worker");
  slots_ = static_cast<Slot*>(mapped);
}

WatchdogTable::~WatchdogTable() { ::munmap(slots_, kSlots * sizeof(Slot)); }

void WatchdogTable::take_slot(int slot) { own_slot = slot; }

WatchdogTable::Scope::Scope(WatchdogTable& watchdog, const KernelId& kernel) : since_(watchdog.slots_[own_slot].since) {
  Slot& slot = watchdog.slots_[own_slot];
  slot.job = kernel.job;
  write_name(slot.backend, kernel.backend);
  write_name(slot.kernel, kernel.kernel);
  since_ = process::Clock::now().time_since_epoch().count();
}

WatchdogTable::Scope::~Scope() { since_ = 0; }

std::vector<WatchdogTable::Activity> WatchdogTable::activities() const {
  std::vector<Activity> found;
  for (int i = 0; i < kSlots; ++i) {
    const Slot& slot = slots_[i];
    const int64_t since = slot.since;
    if (since == 0) continue;
    KernelId kernel{slot.job,
                    {slot.backend, ::strnlen(slot.backend, kLongestName)},
                    {slot.kernel, ::strnlen(slot.kernel, kLongestName)}};
    // If the thread has moved on meanwhile, the names may be a mix of two.
    if (slot.since != since) continue;
    found.push_back({std::move(kernel), process::Clock::time_point(process::Clock::duration(since))});
  }
  return found;
}

}  // namespace convrig::runners::plugin
