#pragma once

#include <type_traits>

#include "harness/devices/cuda/grid.cuh"
#include "harness/devices/cuda/kernels.h"

namespace convrig::devices::cuda {

// A block is 16 x 16 threads, and takes 16 terms a step.
constexpr int kSide = 16;

// A tiled matrix product whose operands are gathered as the Contraction says. Each thread holds kRows x kColumns sums.
// The grid's y splits the terms, and every block adds its part to `expected`.
template <int kRows, int kColumns, bool kReal>
__global__ void __launch_bounds__(kThreads)
    contract(__grid_constant__ const check::Contraction c, check::Expected expected, int64_t terms_per_split) {
  using Sum = std::conditional_t<kReal, double, float>;
  constexpr int kTileRows = kSide * kRows;
  constexpr int kTileColumns = kSide * kColumns;
  __shared__ check::Contraction::Row rows[kTileRows];
  __shared__ check::Contraction::Term terms[kThreads];
  __shared__ Sum a[kSide][kTileRows + 1], b[kSide][kTileColumns + 1];
  __shared__ float a_squared[kSide][kTileRows + 1], b_squared[kSide][kTileColumns + 1];

  const int x = threadIdx.x % kSide;
  const int y = threadIdx.x / kSide;
  const int64_t row_tiles = (c.rows + kTileRows - 1) / kTileRows;
  const int64_t column_tiles = (c.columns() + kTileColumns - 1) / kTileColumns;
  const int64_t first_term = blockIdx.y * terms_per_split;
  const int64_t end_term = min(c.terms, first_term + terms_per_split);

  for (int64_t tile = blockIdx.x; tile < c.groups() * row_tiles * column_tiles; tile += gridDim.x) {
    const int64_t group = tile / column_tiles / row_tiles;
    const int64_t first_row = tile / column_tiles % row_tiles * kTileRows;
    const int64_t first_column = tile % column_tiles * kTileColumns;
    __syncthreads();
    // Past the last row or column, the last is computed again and not stored.
    if (threadIdx.x < kTileRows) rows[threadIdx.x] = c.row(group, min(first_row + threadIdx.x, c.rows - 1));
    __syncthreads();

    Sum sums[kRows][kColumns] = {};
    float squares[kRows][kColumns] = {};
    for (int64_t batch = first_term; batch < end_term; batch += kThreads) {
      if (batch + threadIdx.x < end_term) terms[threadIdx.x] = c.term(group, batch + threadIdx.x);
      __syncthreads();
      for (int step = 0; step < kThreads && batch + step < end_term; step += kSide) {
        const bool is_term = batch + step + x < end_term;
        const check::Contraction::Term term = terms[is_term ? step + x : 0];
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          const check::Step& row = rows[y + i * kSide].in_a;
          const float value =
              is_term && c.meet(row, term.in_a) ? load_value(c.a.data, c.a.element, row.offset + term.in_a.offset) : 0;
          a[x][y + i * kSide] = value;
          if (kReal) a_squared[x][y + i * kSide] = value * value;
        }
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
          const int64_t column = min(first_column + y + j * kSide, c.columns() - 1);
          const float value = load_value(c.b.data, c.b.element, term.in_b + column * c.b.stride[kOuter]);
          b[x][y + j * kSide] = value;
          if (kReal) b_squared[x][y + j * kSide] = value * value;
        }
        __syncthreads();
#pragma unroll 4
        for (int t = 0; t < kSide; ++t) {
#pragma unroll
          for (int i = 0; i < kRows; ++i) {
#pragma unroll
            for (int j = 0; j < kColumns; ++j) {
              sums[i][j] += a[t][y + i * kSide] * b[t][x + j * kSide];
              if (kReal) squares[i][j] += a_squared[t][y + i * kSide] * b_squared[t][x + j * kSide];
            }
          }
        }
        __syncthreads();
      }
    }

#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        const int64_t row = first_row + y + i * kSide;
        const int64_t column = first_column + x + j * kSide;
        if (row >= c.rows || column >= c.columns()) continue;
        const int64_t offset = rows[y + i * kSide].in_result + column * c.result.stride[kChannel];
        const int64_t slot = c.slot(group, row, column, offset);
        if (expected.offsets != nullptr) expected.offsets[slot] = offset;
        atomicAdd(&expected.sums[slot], static_cast<double>(sums[i][j]));
        if (kReal) atomicAdd(&expected.squares[slot], squares[i][j]);
      }
    }
  }
}

template <int kRows, int kColumns>
void queue_tiles(const check::Contraction& c, const check::Expected& expected, cudaStream_t stream) {
  constexpr int64_t kEnoughBlocks = 2048;
  const int64_t tiles = c.groups() * pieces_of(c.rows, kSide * kRows) * pieces_of(c.columns(), kSide * kColumns);
  const int64_t batches = std::max<int64_t>(1, pieces_of(c.terms, kThreads));
  const int64_t batches_per_split = pieces_of(batches, pieces_of(kEnoughBlocks, tiles));
  const dim3 grid(static_cast<unsigned>(std::min<int64_t>(tiles, 1 << 20)),
                  static_cast<unsigned>(pieces_of(batches, batches_per_split)));
  const auto kernel = expected.squares != nullptr ? contract<kRows, kColumns, true> : contract<kRows, kColumns, false>;
  kernel<<<grid, kThreads, 0, stream>>>(c, expected, batches_per_split * kThreads);
}

void queue_contraction(const check::Contraction& c, const check::Expected& expected, cudaStream_t stream) {
  if (c.rows <= 2 * kSide) return queue_tiles<1, 1>(c, expected, stream);
  if (c.columns() <= 2 * kSide) return queue_tiles<4, 1>(c, expected, stream);
  queue_tiles<4, 4>(c, expected, stream);
}

}  // namespace convrig::devices::cuda
