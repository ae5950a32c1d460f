#include <omp.h>

#include "check/host/executor.h"
#include "check/host/simd.h"

namespace convrig::check {
namespace {

// A thread computes one block of sums at a time, from panels of a and b that it gathers into its cache.
constexpr int64_t kBlockRows = 128;
constexpr int64_t kBlockColumns = 256;
constexpr int64_t kPanelTerms = 96;
// What one pass over a panel's terms keeps in registers: 4 columns of 32 rows.
constexpr int64_t kStripRows = 32;
constexpr int64_t kStripColumns = 4;

int64_t blocks_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

struct Range {
  int64_t first;
  int64_t count;
};

template <typename Number>
struct Panels {
  alignas(64) Number a[kBlockRows / kStripRows][kPanelTerms][kStripRows];
  alignas(64) Number b[kBlockColumns][kPanelTerms];
  alignas(64) Number sums[kBlockColumns][kBlockRows];
};

struct Scratch {
  Panels<float> singles;
  Panels<double> doubles;
  Contraction::Row rows[kBlockRows];
  Contraction::Term terms[kPanelTerms];
};

template <typename Number, int kColumns>
CONVRIG_ANYWHERE void multiply_strip(Panels<Number>& panels, int64_t strip, int64_t column, int64_t terms) {
  Number sums[kColumns][kStripRows] = {};
  for (int64_t t = 0; t < terms; ++t) {
#pragma GCC unroll 4
    for (int q = 0; q < kColumns; ++q) {
#pragma omp simd
      for (int64_t i = 0; i < kStripRows; ++i) sums[q][i] += panels.a[strip][t][i] * panels.b[column + q][t];
    }
  }
  for (int q = 0; q < kColumns; ++q) {
    for (int64_t i = 0; i < kStripRows; ++i) panels.sums[column + q][strip * kStripRows + i] += sums[q][i];
  }
}

template <typename Number>
CONVRIG_VECTORISED void multiply(Panels<Number>& panels, int64_t strips, int64_t columns, int64_t terms) {
  for (int64_t strip = 0; strip < strips; ++strip) {
    int64_t column = 0;
    for (; column + kStripColumns <= columns; column += kStripColumns) {
      multiply_strip<Number, kStripColumns>(panels, strip, column, terms);
    }
    for (; column < columns; ++column) multiply_strip<Number, 1>(panels, strip, column, terms);
  }
}

// Copies values to doubles, and leaves their squares in their place.
CONVRIG_VECTORISED void widen_and_square(float* values, double* wide, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    wide[i] = values[i];
    values[i] *= values[i];
  }
}

// How many rows from the first lie side by side in one line of a.
int64_t run_length(const Contraction::Row* rows, int64_t most) {
  int64_t length = 1;
  while (length < most && rows[length].in_a.offset == rows[0].in_a.offset + length &&
         rows[length].in_a.position[2] == rows[0].in_a.position[2] + length &&
         rows[length].in_a.position[1] == rows[0].in_a.position[1] &&
         rows[length].in_a.position[0] == rows[0].in_a.position[0]) {
    ++length;
  }
  return length;
}

template <typename Type>
CONVRIG_VECTORISED void gather_a(const Contraction& contraction, Scratch& scratch, int64_t rows, int64_t terms) {
  const auto* a = static_cast<const typename Type::Bits*>(contraction.a.data);
  if (rows % kStripRows != 0) std::fill_n(scratch.singles.a[rows / kStripRows][0], terms * kStripRows, 0.0F);
  for (int64_t i = 0, length = 0; i < rows; i += length) {
    const Step row = scratch.rows[i].in_a;
    length = run_length(scratch.rows + i, std::min(rows - i, kStripRows - i % kStripRows));
    for (int64_t t = 0; t < terms; ++t) {
      const Step& term = scratch.terms[t].in_a;
      float* values = &scratch.singles.a[i / kStripRows][t][i % kStripRows];
      if (length == 1) {
        *values = contraction.meet(row, term) ? static_cast<float>(Type::read(a[row.offset + term.offset])) : 0;
        continue;
      }
      // The part of the run that meets this term inside a.
      const int64_t start = row.position[2] + term.position[2];
      const int64_t first = std::clamp<int64_t>(-start, 0, length);
      Step first_inside = row;
      first_inside.position[2] += first;
      const int64_t end =
          contraction.meet(first_inside, term) ? std::min(length, contraction.a.size[kWidth] - start) : first;
      for (int64_t j = 0; j < first; ++j) values[j] = 0;
      for (int64_t j = first; j < end; ++j) values[j] = static_cast<float>(Type::read(a[row.offset + term.offset + j]));
      for (int64_t j = end; j < length; ++j) values[j] = 0;
    }
  }
}

template <typename Type>
void gather_b(const Contraction& contraction, Scratch& scratch, Range columns, int64_t terms) {
  for (int64_t q = 0; q < columns.count; ++q) {
    const auto* b = static_cast<const typename Type::Bits*>(contraction.b.data) +
                    (columns.first + q) * contraction.b.stride[kOuter];
    for (int64_t t = 0; t < terms; ++t)
      scratch.singles.b[q][t] = static_cast<float>(Type::read(b[scratch.terms[t].in_b]));
  }
}

class Block {
 public:
  Block(const Contraction& contraction, const Expected& expected, Scratch& scratch, int64_t group, Range rows,
        Range columns)
      : contraction_(contraction),
        expected_(expected),
        scratch_(scratch),
        group_(group),
        rows_(rows),
        columns_(columns) {
    for (int64_t i = 0; i < rows.count; ++i) scratch.rows[i] = contraction.row(group, rows.first + i);
    std::fill_n(&scratch.singles.sums[0][0], columns.count * kBlockRows, 0.0F);
    if (is_real()) std::fill_n(&scratch.doubles.sums[0][0], columns.count * kBlockRows, 0.0);
  }

  void add_panel(Range terms) {
    for (int64_t t = 0; t < terms.count; ++t) scratch_.terms[t] = contraction_.term(group_, terms.first + t);
    with_type(contraction_.a.element, [&](auto type) {
      gather_a<decltype(type)>(contraction_, scratch_, rows_.count, terms.count);
      gather_b<decltype(type)>(contraction_, scratch_, columns_, terms.count);
    });
    const int64_t strips = blocks_of(rows_.count, kStripRows);
    if (is_real()) {
      for (int64_t s = 0; s < strips; ++s) {
        widen_and_square(scratch_.singles.a[s][0], scratch_.doubles.a[s][0], terms.count * kStripRows);
      }
      for (int64_t q = 0; q < columns_.count; ++q) {
        widen_and_square(scratch_.singles.b[q], scratch_.doubles.b[q], terms.count);
      }
      multiply(scratch_.doubles, strips, columns_.count, terms.count);
    }
    multiply(scratch_.singles, strips, columns_.count, terms.count);
  }

  void add_to_expected() const {
    // In the order of the result's memory.
    const bool columns_fastest = contraction_.result.stride[kChannel] == 1;
    const int64_t outer = columns_fastest ? rows_.count : columns_.count;
    const int64_t inner = columns_fastest ? columns_.count : rows_.count;
    for (int64_t u = 0; u < outer; ++u) {
      for (int64_t v = 0; v < inner; ++v) add_one(columns_fastest ? u : v, columns_fastest ? v : u);
    }
  }

 private:
  bool is_real() const { return expected_.squares != nullptr; }

  void add_one(int64_t i, int64_t q) const {
    const int64_t column = columns_.first + q;
    const int64_t offset = scratch_.rows[i].in_result + column * contraction_.result.stride[kChannel];
    const int64_t slot = contraction_.slot(group_, rows_.first + i, column, offset);
    if (expected_.offsets != nullptr) expected_.offsets[slot] = offset;
    expected_.sums[slot] += is_real() ? scratch_.doubles.sums[q][i] : scratch_.singles.sums[q][i];
    if (is_real()) expected_.squares[slot] += scratch_.singles.sums[q][i];
  }

  const Contraction& contraction_;
  const Expected& expected_;
  Scratch& scratch_;
  int64_t group_;
  Range rows_;
  Range columns_;
};

Range part_of(int64_t count, int64_t size, int64_t index) {
  return {index * size, std::min(size, count - index * size)};
}

}  // namespace

void HostExecutor::contract(const Contraction& contraction, const Expected& expected) {
  const int64_t row_blocks = blocks_of(contraction.rows, kBlockRows);
  const int64_t column_blocks = blocks_of(contraction.columns(), kBlockColumns);
  const int64_t blocks = contraction.groups() * row_blocks * column_blocks;
  const int64_t panels = blocks_of(contraction.terms, kPanelTerms);
  // A few long sums, as in bwd_weight, are split so that every thread has work.
  const int64_t splits = std::max<int64_t>(1, std::min(panels / 8, int64_t{8} * omp_get_max_threads() / blocks));

#pragma omp parallel for schedule(dynamic) if (blocks * splits > 1)
  for (int64_t task = 0; task < blocks * splits; ++task) {
    static thread_local const auto scratch = std::make_unique<Scratch>();
    const int64_t index = task / splits;
    Block block(contraction, expected, *scratch, index / column_blocks / row_blocks,
                part_of(contraction.rows, kBlockRows, index / column_blocks % row_blocks),
                part_of(contraction.columns(), kBlockColumns, index % column_blocks));
    const int64_t split = task % splits;
    for (int64_t panel = panels * split / splits; panel < panels * (split + 1) / splits; ++panel) {
      block.add_panel(part_of(contraction.terms, kPanelTerms, panel));
    }
    if (splits == 1) {
      block.add_to_expected();
    } else {
#pragma omp critical
      block.add_to_expected();
    }
  }
}

}  // namespace convrig::check
