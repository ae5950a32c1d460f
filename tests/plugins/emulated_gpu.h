// Stands in for the primitives in kernels/, all but wgmma's, so that a native kernel's text runs on the CPU. It is
// stricter than a GPU: it aborts on a misaligned or stray access, shared memory starts as NaNs, a copy arrives only
// when it is waited for, and each warp runs ahead as far as the barriers let it.
#undef _FORTIFY_SOURCE  // Its longjmp refuses to change stacks.
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __expf expf
#define __fdividef(a, b) ((a) / (b))
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)

using Word = unsigned;

namespace emulation {

constexpr int kMostThreads = 1024;
constexpr int kMostCopies = 2048;

struct Copy {
  void* to;
  const void* from;  // Null for zeros.
  int bytes, batch;
};

struct Thread {
  jmp_buf resume;
  char stack[1 << 16];
  enum { fresh, runnable, blocked, at_barrier, finished } state;
  Copy copies[kMostCopies];
  int copy_count, batches, exchanges;
};

// What a lane shows the rest of its warp.
struct Offer {
  const void* row;
  Word words[6];
};

struct Range {
  const char* begin;
  size_t bytes;
};

Thread threads[kMostThreads];
Offer offers[2][kMostThreads];
jmp_buf scheduler;
alignas(16) char shared[228 << 10];
Range ranges[7];
void (*kernel)();
int arrivals;  // At any barrier but the block's own. Blocked threads look again after one.
int arrived_at[16];

void require(bool condition, const char* fault) {
  if (condition) return;
  fprintf(stderr, "emulated GPU: %s\n", fault);
  abort();
}

void require_access(const void* pointer, size_t bytes) {
  require(reinterpret_cast<uintptr_t>(pointer) % bytes == 0, "misaligned access");
  bool allowed = false;
  for (const Range& range : ranges) {
    allowed |= pointer >= range.begin && static_cast<const char*>(pointer) + bytes <= range.begin + range.bytes;
  }
  require(allowed, "access outside the buffers");
}

}  // namespace emulation

struct {
  Word x;
} threadIdx, blockIdx;

namespace emulation {

void yield() {
  if (_setjmp(threads[threadIdx.x].resume) == 0) _longjmp(scheduler, 1);
}

// Returns the offers of the warp's lanes, once all have made theirs.
const Offer* exchange(const Offer& offer) {
  Thread* const warp = threads + threadIdx.x / 32 * 32;
  const int number = threads[threadIdx.x].exchanges++;
  offers[number % 2][threadIdx.x] = offer;
  yield();
  for (int lane = 0; lane < 32; ++lane) require(warp[lane].exchanges > number, "a lane missed its warp's instruction");
  return offers[number % 2] + (warp - threads);
}

void thread_main() {
  kernel();
  threads[threadIdx.x].state = Thread::finished;
  _longjmp(scheduler, 1);
}

void resume(Word index) {
  Thread& thread = threads[threadIdx.x = index];
  if (_setjmp(scheduler) != 0) return;
  if (thread.state != Thread::fresh) _longjmp(thread.resume, 1);
  thread.state = Thread::runnable;
  static ucontext_t context;
  static const int kPrepared = getcontext(&context);
  context.uc_stack = {.ss_sp = thread.stack, .ss_size = sizeof thread.stack};
  makecontext(&context, thread_main, 0);
  setcontext(&context);
}

void run_block(int count, bool last_warp_first) {
  for (int i = 0; i < count; ++i) {
    threads[i].state = Thread::fresh;
    threads[i].copy_count = threads[i].batches = threads[i].exchanges = 0;
  }
  memset(arrived_at, 0, sizeof arrived_at);
  for (int waiting = count; waiting > 0;) {
    const int arrivals_before = arrivals;
    for (int warp = 0; warp < count; warp += 32) {
      const int first = last_warp_first ? count - 32 - warp : warp;
      for (bool ran = true; ran;) {
        ran = false;
        for (int i = first; i < first + 32; ++i) {
          if (threads[i].state > Thread::runnable) continue;
          resume(i);
          ran = true;
        }
      }
    }
    waiting = 0;
    int blocked = 0;
    for (int i = 0; i < count; ++i) {
      blocked += threads[i].state == Thread::blocked;
      waiting += threads[i].state == Thread::at_barrier;
    }
    require(blocked == 0 || arrivals != arrivals_before, "threads wait for each other for ever");
    require(blocked > 0 || waiting == 0 || waiting == count, "a thread missed a barrier");
    for (int i = 0; i < count; ++i) {
      if (threads[i].state == (blocked > 0 ? Thread::blocked : Thread::at_barrier)) threads[i].state = Thread::runnable;
    }
    waiting += blocked;
  }
}

template <typename Condition>
void block_until(const Condition& condition) {
  while (!condition()) {
    threads[threadIdx.x].state = Thread::blocked;
    yield();
  }
}

void run_grid(void (*body)(), int blocks, int count, int shared_bytes) {
  static int launches = 0;
  ++launches;
  kernel = body;
  ranges[6] = {shared, static_cast<size_t>(shared_bytes)};
  for (int block = 0; block < blocks; ++block) {
    blockIdx.x = block;
    memset(shared, 0xff, shared_bytes);
    run_block(count, (block + launches) % 2 == 0);
  }
}

}  // namespace emulation

void __syncthreads() {
  emulation::threads[threadIdx.x].state = emulation::Thread::at_barrier;
  emulation::yield();
}

float __uint_as_float(Word word) { return __builtin_bit_cast(float, word); }
Word __float_as_uint(float value) { return __builtin_bit_cast(Word, value); }

Word __byte_perm(Word low, Word high, Word selector) {
  Word picked = 0;
  for (int i = 0; i < 4; ++i) picked |= ((uint64_t{high} << 32 | low) >> (selector >> 4 * i & 7) * 8 & 0xff) << 8 * i;
  return picked;
}

float __shfl_xor_sync(Word /*lanes*/, float value, int distance) {
  return __uint_as_float(
      emulation::exchange({nullptr, {__float_as_uint(value)}})[threadIdx.x % 32 ^ distance].words[0]);
}

Element* shared_memory() { return reinterpret_cast<Element*>(emulation::shared); }

template <typename Value>
Value read(const void* from) {
  emulation::require_access(from, sizeof(Value));
  Value value;
  memcpy(&value, from, sizeof value);
  return value;
}

template <typename Value>
Value read_constant(const void* from) {
  return read<Value>(from);
}

template <typename Value>
void write(void* to, Value value) {
  emulation::require_access(to, sizeof value);
  memcpy(to, &value, sizeof value);
}

float low_half(Word word) {
  return kBf16 ? __uint_as_float(word << 16)
               : static_cast<float>(__builtin_bit_cast(_Float16, static_cast<uint16_t>(word)));
}

float high_half(Word word) { return low_half(word >> 16); }

template <bool kRelu = false>
Word rounded_pair(float low, float high) {
  const auto half = [](float value) -> Word {
    if (kRelu && value < 0) return 0;
    const Word bits = __float_as_uint(value);
    if (!kBf16) return __builtin_bit_cast(uint16_t, static_cast<_Float16>(value));
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return half(low) | half(high) << 16;
}

template <int kBytes>
void copy_async(void* to, const void* from, bool inside) {
  static_assert(kBytes == 4 || kBytes == 8 || kBytes == 16);
  emulation::Thread& thread = emulation::threads[threadIdx.x];
  emulation::require_access(to, kBytes);
  if (inside) emulation::require_access(from, kBytes);
  emulation::require(thread.copy_count < emulation::kMostCopies, "too many copies under way");
  memset(to, 0xff, kBytes);
  thread.copies[thread.copy_count++] = {to, inside ? from : nullptr, kBytes, thread.batches};
}

void commit_copies() { ++emulation::threads[threadIdx.x].batches; }

template <int kPending>
void wait_for_copies() {
  emulation::Thread& thread = emulation::threads[threadIdx.x];
  int kept = 0;
  for (int i = 0; i < thread.copy_count; ++i) {
    const emulation::Copy copy = thread.copies[i];
    if (copy.batch >= thread.batches - kPending) {
      thread.copies[kept++] = copy;
    } else {
      copy.from != nullptr ? memcpy(copy.to, copy.from, copy.bytes) : memset(copy.to, 0, copy.bytes);
    }
  }
  thread.copy_count = kept;
}

template <int kCount, bool kTransposed>
void load_blocks(Word* to, const Element* row) {
  const int lane = threadIdx.x % 32;
  if (lane < 8 * kCount) emulation::require_access(row, 16);
  const emulation::Offer* const all = emulation::exchange({row});
  for (int block = 0; block < kCount; ++block) {
    const auto element = [&](int i) -> Word {
      const int along = lane % 4 * 2 + i;
      return static_cast<const uint16_t*>(
          all[8 * block + (kTransposed ? along : lane / 4)].row)[kTransposed ? lane / 4 : along];
    };
    to[block] = element(0) | element(1) << 16;
  }
}

template <int kDepth>
void multiply(float (&sums)[4], const Word* a, const Word* b) {
  emulation::Offer own{};
  memcpy(own.words, a, kDepth);
  memcpy(own.words + 4, b, kDepth / 2);
  const emulation::Offer* const all = emulation::exchange(own);
  const int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    for (int pair = 0; pair < kDepth / 2; ++pair) {
      const Word left = all[lane / 4 * 4 + pair % 4].words[pair / 4 * 2 + i / 2];
      const Word right = all[(lane % 4 * 2 + i % 2) * 4 + pair % 4].words[4 + pair / 4];
      sums[i] += low_half(left) * low_half(right) + high_half(left) * high_half(right);
    }
  }
}

void multiply_tf32(float (&sums)[4], const Word* a, const Word* b) {
  const emulation::Offer* const all = emulation::exchange({nullptr, {a[0], a[1], a[2], a[3], b[0], b[1]}});
  const int lane = threadIdx.x % 32;
  const auto value = [](Word word) { return __uint_as_float(word & ~0x1fffU); };
  for (int i = 0; i < 4; ++i) {
    for (int k = 0; k < 8; ++k) {
      sums[i] += value(all[lane / 4 * 4 + k % 4].words[k / 4 * 2 + i / 2]) *
                 value(all[(lane % 4 * 2 + i % 2) * 4 + k % 4].words[4 + k / 4]);
    }
  }
}

Word rounded_to_tf32(Word value) {
  return __uint_as_float(value) != __uint_as_float(value) ? 0x7fffe000 : (value + 0x1000) & ~0x1fffU;
}

void fence_async_proxy() {}
int uniform(int value) { return value; }
void __syncwarp() { emulation::exchange({}); }

// Before a wait the warp meets, so that its lanes see the same barrier and leave together.
void sync_threads(int name, int count) {
  const int all_here = (emulation::arrived_at[name]++ / count + 1) * count;
  ++emulation::arrivals;
  __syncwarp();
  emulation::block_until([&] { return emulation::arrived_at[name] >= all_here; });
}

struct Barrier {
  short expected, pending;
  int phase;
};

void init_barrier(Barrier* barrier, int arrivals) { write(barrier, Barrier{short(arrivals), short(arrivals), 0}); }

void arrive_if(bool condition, Barrier* barrier) {
  if (!condition) return;
  ++emulation::arrivals;
  if (--barrier->pending == 0) *barrier = {barrier->expected, barrier->expected, barrier->phase + 1};
}

void arrive_after_copies(Barrier* barrier) {
  commit_copies();
  wait_for_copies<0>();
  arrive_if(true, barrier);
}

void wait_for_barrier(Barrier* barrier, int parity) {
  __syncwarp();
  emulation::block_until([&] { return barrier->phase % 2 != parity; });
}

void let_next_kernel_start() {}
void wait_for_previous_kernel() {}
