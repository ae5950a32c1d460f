#include <omp.h>
#include <sys/mman.h>

#include "harness/check/host/ops.h"
#include "harness/check/host/parallel.h"
#include "support/host.h"

namespace convrig::check {

Allowance HostOps::allowance() const {
  // A few seconds of each thread. The kernels under test need about as long, so sampling sooner would save little.
  return {.reference_flops = 100e9 * omp_get_max_threads(),
          .sparse_seconds = 1,
          .winner_sparse_seconds = 300,
          .guard_bytes = 64 << 10};
}

int64_t HostOps::free_bytes() { return host_free_bytes(); }

Memory HostOps::allocate(int64_t bytes) {
  const auto size = static_cast<size_t>(bytes);
  void* block = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw OutOfMemory("the system refused the memory");
  // Large pages make first touches cheap, and times independent of where small pages happen to fall in the caches.
  ::madvise(block, size, MADV_HUGEPAGE);
  return {static_cast<char*>(block), [size](char* data) { ::munmap(data, size); }};
}

void HostOps::set_bytes(void* data, int64_t bytes, uint8_t value) {
  in_pieces(bytes, 8 * kPiece, [&](int64_t begin, int64_t end) {
    std::memset(static_cast<char*>(data) + begin, value, static_cast<size_t>(end - begin));
  });
}

void HostOps::upload(void* to, const void* from, int64_t bytes) { std::memcpy(to, from, static_cast<size_t>(bytes)); }

void HostOps::download(void* to, const void* from, int64_t bytes) { upload(to, from, bytes); }

}  // namespace convrig::check
