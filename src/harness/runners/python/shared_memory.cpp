#include "harness/runners/python/shared_memory.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "support/error.h"

namespace convrig::runners::python {
namespace {

// Looked up by name, so that the program itself never depends on CUDA.
template <typename... Arguments>
void call_driver(const char* function, Arguments... arguments) {
  static void* const kDriver = ::dlopen("libcuda.so.1", RTLD_NOW);
  void* const entry = kDriver != nullptr ? ::dlsym(kDriver, function) : nullptr;
  if (entry == nullptr) throw Error("the CUDA driver has no {}", function);
  const int status = reinterpret_cast<int (*)(Arguments...)>(entry)(arguments...);
  if (status != 0) throw Error("{} failed with CUDA error {}", function, status);
}

}  // namespace

SharedHostOps::SharedHostOps() : file_(::memfd_create("convrig", MFD_CLOEXEC)) {
  if (file() < 0) throw Error("cannot make shared memory: {}", std::strerror(errno));
}

check::Memory SharedHostOps::allocate(int64_t bytes) {
  constexpr int64_t kLargePage = 2 << 20;
  const Extent extent{end_, (bytes + kLargePage - 1) / kLargePage * kLargePage};
  const auto size = static_cast<size_t>(extent.bytes);
  void* block = ::ftruncate(file(), extent.offset + extent.bytes) == 0
                    ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file(), extent.offset)
                    : MAP_FAILED;
  if (block == MAP_FAILED) throw check::OutOfMemory("the system refused the memory");
  end_ += extent.bytes;
  blocks_[static_cast<char*>(block)] = extent;
  return {static_cast<char*>(block), [this, extent, size](char* data) {
            blocks_.erase(data);
            ::munmap(data, size);
            ::fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset, extent.bytes);
          }};
}

const char* SharedHostOps::describe_block(const void* data, Record& request) const {
  const auto& [start, extent] = *std::prev(blocks_.upper_bound(static_cast<const char*>(data)));
  request.add("block_offset", extent.offset);
  request.add("block_bytes", extent.bytes);
  return start;
}

const char* describe_cuda_block(const void* data, Record& request) {
  const char* start = nullptr;
  size_t bytes = 0;
  call_driver("cuMemGetAddressRange_v2", &start, &bytes, data);
  std::array<uint8_t, 64> handle{};
  call_driver("cuIpcGetMemHandle", handle.data(), start);
  request.add("block_handle", fmt::format("{:02x}", fmt::join(handle, "")));
  request.add("block_bytes", static_cast<int64_t>(bytes));
  return start;
}

}  // namespace convrig::runners::python
