// A profiler for profiler_agreement.py: loaded through CUDA_INJECTION64_PATH, it has CUPTI record each kernel and
// memset. A line of $KERNEL_TRACE is: start and duration in nanoseconds, the graph's number or 0, and the name.
#include <cupti.h>

#include <cstdio>
#include <cstdlib>

namespace {

FILE* trace = nullptr;

template <typename Activity>
void write(const CUpti_Activity* record, const char* (*name_of)(const Activity&)) {
  const auto& activity = *reinterpret_cast<const Activity*>(record);
  std::fprintf(trace, "%lu %lu %u %s\n", activity.start, activity.end - activity.start, activity.graphId,
               name_of(activity));
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 256 << 10;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t filled) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      write<CUpti_ActivityMemset4>(record, [](const CUpti_ActivityMemset4&) { return "memset"; });
    } else {
      write<CUpti_ActivityKernel9>(record, [](const CUpti_ActivityKernel9& kernel) { return kernel.name; });
    }
  }
  std::fflush(trace);
  std::free(buffer);
}

}  // namespace

extern "C" int InitializeInjection() {
  trace = std::fopen(std::getenv("KERNEL_TRACE"), "a");
  cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET);
  std::at_quick_exit([] { cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
  return 1;
}
