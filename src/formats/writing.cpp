#include "formats/writing.h"

namespace convrig::formats {

void Writing::for_each(const Workload& workload, const std::function<void(const Entry&)>& write) {
  for (const Entry& entry : workload) {
    try {
      write(entry);
      ++entries_written_;
    } catch (const Refusal& refusal) {
      messages_.left_out(describe(entry), refusal.what());
    }
  }
}

void Writing::dropped(std::string_view what) {
  messages_.warn(fmt::format("the {} format has no place for {}", format_, what));
}

}  // namespace convrig::formats
