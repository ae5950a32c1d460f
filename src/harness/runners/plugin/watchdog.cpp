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

struct ActivityBoard::Slot {
  std::atomic<int64_t> since;  // The clock's count, or 0 while idle.
  int64_t job;
  char backend[kLongestName + 1];
  char kernel[kLongestName + 1];
};

ActivityBoard::ActivityBoard() : ActivityBoard(process::Descriptor(::memfd_create("convrig-activity", MFD_CLOEXEC))) {}

ActivityBoard::ActivityBoard(process::Descriptor memory) : memory_(std::move(memory)) {
  constexpr size_t kBytes = kSlots * sizeof(Slot);
  void* mapped = ::ftruncate(descriptor(), kBytes) == 0
                     ? ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), 0)
                     : MAP_FAILED;
  if (mapped == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot share memory with a worker");
  slots_ = static_cast<Slot*>(mapped);
}

ActivityBoard::~ActivityBoard() { ::munmap(slots_, kSlots * sizeof(Slot)); }

void ActivityBoard::take_slot(int slot) { own_slot = slot; }

ActivityBoard::Scope::Scope(ActivityBoard& board, const Suspect& suspect) : since_(board.slots_[own_slot].since) {
  Slot& slot = board.slots_[own_slot];
  slot.job = suspect.job;
  write_name(slot.backend, suspect.backend);
  write_name(slot.kernel, suspect.kernel);
  since_ = process::Clock::now().time_since_epoch().count();
}

ActivityBoard::Scope::~Scope() { since_ = 0; }

std::vector<ActivityBoard::Activity> ActivityBoard::activities() const {
  std::vector<Activity> found;
  for (int i = 0; i < kSlots; ++i) {
    const Slot& slot = slots_[i];
    const int64_t since = slot.since;
    if (since == 0) continue;
    Suspect suspect{slot.job,
                    {slot.backend, ::strnlen(slot.backend, kLongestName)},
                    {slot.kernel, ::strnlen(slot.kernel, kLongestName)}};
    // If the thread has moved on meanwhile, the names may be a mix of two.
    if (slot.since != since) continue;
    found.push_back({std::move(suspect), process::Clock::time_point(process::Clock::duration(since))});
  }
  return found;
}

}  // namespace convrig::runners::plugin
