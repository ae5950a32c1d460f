// ---- The GPU's own instructions. Everything after this part is plain C++. ----

using Word = unsigned;

__device__ __forceinline__ Element* shared_memory() {
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  return reinterpret_cast<Element*>(shared_bytes);
}

template <typename Value>
__device__ __forceinline__ Value read(const void* from) {
  return *static_cast<const Value*>(from);
}

// From global memory that no kernel is writing, so the compiler may move the load ahead of stores.
template <typename Value>
__device__ __forceinline__ Value read_constant(const void* from) {
  if constexpr (sizeof(Value) == 16) {
    const uint4 words = __ldg(static_cast<const uint4*>(from));
    return {{words.x, words.y, words.z, words.w}};
  } else if constexpr (sizeof(Value) == 8) {
    const uint2 words = __ldg(static_cast<const uint2*>(from));
    return {{words.x, words.y}};
  } else {
    return {{__ldg(static_cast<const Value*>(from)->word)}};
  }
}

template <typename Value>
__device__ __forceinline__ void write(void* to, Value value) {
  *static_cast<Value*>(to) = value;
}

__device__ __forceinline__ float low_half(Word word) {
  if constexpr (kBf16) return __uint_as_float(word << 16);
  float value;
  asm("{.reg .f16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, low;}" : "=f"(value) : "r"(word));
  return value;
}

__device__ __forceinline__ float high_half(Word word) {
  if constexpr (kBf16) return __uint_as_float(word & 0xffff0000U);
  float value;
  asm("{.reg .f16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, high;}" : "=f"(value) : "r"(word));
  return value;
}

// The conversion can do a ReLU at no cost, and keeps a NaN.
template <bool kRelu = false>
__device__ __forceinline__ Word rounded_pair(float low, float high) {
  Word word;
#define CONVERT(form)                                                                \
  if constexpr (kBf16) {                                                             \
    asm("cvt.rn" form ".bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low)); \
  } else {                                                                           \
    asm("cvt.rn" form ".f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));  \
  }
  if constexpr (kRelu) {
    CONVERT(".relu")
  } else {
    CONVERT("")
  }
#undef CONVERT
  return word;
}

__device__ __forceinline__ Word rounded_to_tf32(Word value) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(value) : "f"(__uint_as_float(value)));
  return value;
}

__device__ __forceinline__ Word shared_address(const void* pointer) {
  return static_cast<Word>(__cvta_generic_to_shared(pointer));
}

// From global to shared memory, without waiting. Writes zeros, and reads nothing, unless `inside`.
template <int kBytes>
__device__ __forceinline__ void copy_async(void* to, const void* from, bool inside) {
  const Word address = shared_address(to);
  const int bytes = inside ? kBytes : 0;
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(address), "l"(from), "r"(bytes), "n"(kBytes));
  }
}

__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;"); }

// Until at most kPending of this thread's committed batches are unfinished.
template <int kPending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// A warp loads kCount blocks of 8 x 8 elements. Lane 8b + r names row r of block b.
template <int kCount, bool kTransposed>
__device__ __forceinline__ void load_blocks(Word* to, const Element* row) {
  const Word address = shared_address(row);
#define LOAD_BLOCKS(form, operands, ...)                                                                      \
  if constexpr (kTransposed) {                                                                                \
    asm volatile("ldmatrix.sync.aligned.m8n8" form ".trans.shared.b16 " operands:__VA_ARGS__ : "r"(address)); \
  } else {                                                                                                    \
    asm volatile("ldmatrix.sync.aligned.m8n8" form ".shared.b16 " operands:__VA_ARGS__ : "r"(address));       \
  }
  if constexpr (kCount == 1) {
    LOAD_BLOCKS(".x1", "{%0}, [%1];", "=r"(to[0]))
  } else if constexpr (kCount == 2) {
    LOAD_BLOCKS(".x2", "{%0, %1}, [%2];", "=r"(to[0]), "=r"(to[1]))
  } else {
    LOAD_BLOCKS(".x4", "{%0, %1, %2, %3}, [%4];", "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]))
  }
#undef LOAD_BLOCKS
}

// A warp adds a (16 x kDepth) times b (kDepth x 8) to 16 x 8 sums in f32, on the tensor cores. Lane 4g + t holds the
// sums of columns 2t and 2t + 1, first in row g and then in row g + 8.
template <int kDepth>
__device__ __forceinline__ void multiply(float (&sums)[4], const Word* a, const Word* b) {
#define MULTIPLY(shape, operands, ...)                                                                           \
  if constexpr (kBf16) {                                                                                         \
    asm("mma.sync.aligned." shape ".row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, " operands ", {%0, %1, %2, %3};" \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                             \
        : __VA_ARGS__);                                                                                          \
  } else {                                                                                                       \
    asm("mma.sync.aligned." shape ".row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, " operands ", {%0, %1, %2, %3};"   \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                             \
        : __VA_ARGS__);                                                                                          \
  }
  if constexpr (kDepth == 8) {
    MULTIPLY("m16n8k8", "{%4, %5}, {%6}", "r"(a[0]), "r"(a[1]), "r"(b[0]))
  } else {
    MULTIPLY("m16n8k16", "{%4, %5, %6, %7}, {%8, %9}", "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  }
#undef MULTIPLY
}

// As multiply, for 16 x 8 times 8 x 8 in tf32.
__device__ __forceinline__ void multiply_tf32(float (&sums)[4], const Word* a, const Word* b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// From sm_90 on, a launch's second kernel starts while the first still runs, and waits inside for its results.
__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
