// ---- The GPU's instructions for a pipeline whose warps have different jobs. ----

using Barrier = unsigned long long;

#if WARPGROUP_MMA && defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#error "This kernel uses wgmma. Compile it for sm_90a."
#endif

// Tells the compiler that all lanes of a warp hold the same value.
__device__ __forceinline__ int uniform(int value) { return __shfl_sync(~0U, value, 0); }

__device__ __forceinline__ void sync_threads(int name, int count) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(count) : "memory");
}

// wgmma and bulk copies see other accesses to shared memory only after this.
__device__ __forceinline__ void fence_async_proxy() {
#if WARPGROUP_MMA
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

__device__ __forceinline__ void init_barrier(Barrier* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
  fence_async_proxy();
}

__device__ __forceinline__ void arrive_if(bool condition, Barrier* barrier) {
  asm volatile(
      "{.reg .pred on; .reg .b64 state; setp.ne.u32 on, %1, 0; @on mbarrier.arrive.shared.b64 state, [%0];}" ::"r"(
          shared_address(barrier)),
      "r"(static_cast<int>(condition))
      : "memory");
}

// Arrives once this thread's asynchronous copies are done.
__device__ __forceinline__ void arrive_after_copies(Barrier* barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(barrier)) : "memory");
}

// Until the barrier has left the phase of this parity.
__device__ __forceinline__ void wait_for_barrier(Barrier* barrier, int parity) {
#if WARPGROUP_MMA
#define WAIT "try_wait"
#else
#define WAIT "test_wait"
#endif
  asm volatile("{.reg .pred done; again: mbarrier." WAIT
               ".parity.shared.b64 done, [%0], %1; @!done bra again;}" ::"r"(shared_address(barrier)),
               "r"(parity)
               : "memory");
#undef WAIT
}

#if WARPGROUP_MMA
__device__ __forceinline__ void arrive_expecting(Barrier* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}

__device__ __forceinline__ void copy_bulk(void* to, const void* from, int bytes, Barrier* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(to)),
               "l"(from), "r"(bytes), "r"(shared_address(barrier))
               : "memory");
}

// The producer gives up registers, and the consumers take them.
template <int kCount, bool kMore>
__device__ __forceinline__ void set_registers() {
  if constexpr (kMore) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
  }
}

// An unswizzled matrix with a row in each 16 bytes from `address` on, whose second half of columns is `gap` such units
// further. The address counts those units too.
__device__ __forceinline__ unsigned long long matrix_descriptor(Word address, int gap) {
  return 8ULL << 32 | (address + (gap << 16));
}

__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ __forceinline__ void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending>
__device__ __forceinline__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving a use of a sum across a wait.
__device__ __forceinline__ void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
#endif
