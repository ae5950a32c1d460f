// Feeds the reader that CONVRIG_FUZZ_FORMAT names; without one, it goes by the content. What is read goes to a writer,
// whose text must read back without a refusal.

#include <cstdio>
#include <cstdlib>

#include "workloads/formats/source.h"

namespace {

using namespace convrig;

Workload read(std::string_view format, std::string text, Messages& messages, bool fused = false) {
  formats::ReadContext reading({.from = std::string(format), .fused = fused, .follow_includes = false}, messages);
  formats::read_input(Input("input", open_text(std::move(text))), reading);
  return reading.take_workload();
}

void write_and_read_back(const formats::Format& format, const Workload& workload) {
  const auto ignore = [](const std::string&) {};
  Messages of_writing(ignore);
  formats::WriteContext writing(format.name, {.origin = true}, of_writing);
  format.write(workload, writing);
  if (format.read == nullptr || writing.entries_written() == 0) return;
  Messages of_reading(ignore);
  if (read(format.name, writing.text, of_reading).empty() || of_reading.left_out_count() > 0) {
    std::fprintf(stderr, "this does not read back:\n%s\n", writing.text.c_str());
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const kFormat = std::getenv("CONVRIG_FUZZ_FORMAT");
  Messages messages([](const std::string&) {});
  Workload workload;
  try {
    workload =
        read(kFormat != nullptr ? kFormat : "", {data, data + size}, messages, size > 0 && data[size / 2] % 2 == 0);
  } catch (const Error&) {
    return 0;
  }
  const formats::Format& format = formats::all_formats()[size % formats::all_formats().size()];
  if (format.write != nullptr) write_and_read_back(format, workload);
  return 0;
}
