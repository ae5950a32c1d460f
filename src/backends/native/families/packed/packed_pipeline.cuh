// ---- The pipeline. The first warpgroups copy chunks into a ring of stages, and the others multiply them. ----

constexpr int kConsumerThreads = kThreads - kProducerThreads;
// Where cp.async has no part, one warp can start all the bulk copies.
constexpr bool kThreadsCopy = !WARPGROUP_MMA || Result::kDirect || Source::kCopied;
// In NHWC, dy is copied with each block of 8 x 8 transposed.
constexpr bool kTransposedMatrix = Result::kDirect && !Result::kPlanar;
constexpr int kMatrixCells = Chunk::kMatrixRows * Chunk::kMatrixPitch;
constexpr int kStageCells = kMatrixCells + Chunk::kPlanes * Chunk::kPlanePitch;
constexpr int kBarrierCells = 8;
// A thread that reads a stage itself says when it is done. Where only wgmma reads, one speaks for its warp.
constexpr int kThreadsPerArrival = WARPGROUP_MMA && !kForWeights ? 32 : 1;

// A warp has 16 rows of each of its warpgroup's products of 64 rows.
using Sums = float[kLanes / 8][4];

__device__ __forceinline__ Cell* first_stage() { return reinterpret_cast<Cell*>(shared_memory()) + kBarrierCells; }

struct Ring {
  int stage = 0, parity = 0;

  __device__ Barrier* filled() const { return reinterpret_cast<Barrier*>(shared_memory()) + stage; }
  __device__ Barrier* emptied() const { return filled() + kStages; }
  __device__ Cell* matrix() const { return first_stage() + stage * kStageCells; }
  __device__ Cell* planes() const { return matrix() + kMatrixCells; }

  __device__ void advance() {
    if (++stage < kStages) return;
    stage = 0;
    parity ^= 1;
  }

  __device__ void release() const { arrive_if(threadIdx.x % kThreadsPerArrival == 0, emptied()); }
};

// Returns this thread's place among the consumer warpgroups, which is negative for a producer.
__device__ __forceinline__ int start_pipeline() {
  if (threadIdx.x < kStages) {
    const Ring ring{static_cast<int>(threadIdx.x)};
    init_barrier(ring.filled(),
                 WARPGROUP_MMA + (kThreadsCopy ? kProducerThreads : 0) + (Source::kGathered ? kProducerThreads : 0));
    init_barrier(ring.emptied(), kConsumerThreads / kThreadsPerArrival);
  }
  __syncthreads();
  wait_for_previous_kernel();
  return uniform(threadIdx.x / 128) - kProducerThreads / 128;
}

// Returns whether this thread has copies to make.
__device__ __forceinline__ bool become_producer() {
#if WARPGROUP_MMA
  if constexpr (kConsumerRegisters > 0) set_registers<kProducerRegisters, false>();
#endif
  return kThreadsCopy || Source::kGathered || threadIdx.x < 32;
}

__device__ __forceinline__ void become_consumer() {
#if WARPGROUP_MMA
  if constexpr (kConsumerRegisters > 0) set_registers<kConsumerRegisters, true>();
#endif
}

// Adds the products of rows in registers and two rows of a matrix's cells.
__device__ __forceinline__ void multiply_rows(Sums (&sums)[kProducts], const Word (&rows)[kProducts][4],
                                              const Cell* matrix) {
#pragma unroll
  for (int column = 0; column < kLanes / 8; ++column) {
    Word b[2];
    const Cell* row = matrix + threadIdx.x / 8 % 2 * Chunk::kMatrixPitch + column * 8 + threadIdx.x % 8;
    load_blocks<2, kTransposedMatrix>(b, reinterpret_cast<const Element*>(row));
#pragma unroll
    for (int product = 0; product < kProducts; ++product) multiply_cells(sums[product][column], rows[product], b);
  }
}

#if WARPGROUP_MMA
__device__ __forceinline__ void pin_all(Sums (&sums)[kProducts]) {
#pragma unroll
  for (int i = 0; i < kProducts * kLanes / 2; ++i) pin(sums[i / (kLanes / 2)][i / 4 % (kLanes / 8)][i % 4]);
}
#endif
