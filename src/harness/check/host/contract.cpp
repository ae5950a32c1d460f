#include <omp.h>

#include "harness/check/host/ops.h"
#include "harness/check/host/simd.h"

namespace convrig::check {
namespace {

// A thread computes one block of sums at a time, from panels of a and b that it gathers into its cache.
constexpr int64_t kBlockRows = 128;
constexpr int64_t kBlockColumns = 256;
constexpr int64_t kPanelTerms = 96;
// A panel of a is stored in strips of this many rows, each of which fits the first cache.
constexpr int64_t kStripRows = 32;
// A tile's sums stay in registers: two vectors of rows for each of these columns leave room in AVX2's sixteen.
constexpr int kTileColumns = 6;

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

// A block's rows, field by field, so that loops over them vectorise.
struct Rows {
  int64_t count;
  int64_t in_a[kBlockRows];
  int64_t position[3][kBlockRows];
  int64_t in_result[kBlockRows];
  Step lowest;  // The corners of the box that holds their positions.
  Step highest;
};

struct Scratch {
  Panels<float> singles;
  Panels<double> doubles;
  Rows rows;
  Step terms_in_a[kPanelTerms];
  int64_t terms_in_b[kPanelTerms];
};

CONVRIG_ANYWHERE bool are_consecutive(const int64_t* offsets, int64_t count) {
  int64_t difference = 0;
  for (int64_t i = 0; i < count; ++i) difference |= offsets[i] - offsets[0] - i;
  return difference == 0;
}

template <typename Number, int kVectorBytes, int kColumns>
CONVRIG_ANYWHERE void multiply_tiles(Panels<Number>& panels, Range rows, int64_t column, int64_t terms) {
  using Lanes = Vector<Number, kVectorBytes>;
  constexpr int64_t kTileRows = 2 * sizeof(Lanes) / sizeof(Number);
  static_assert(sizeof(Lanes) == kVectorBytes && kStripRows % kTileRows == 0);
  for (int64_t row = 0; row < rows.count; row += kTileRows) {
    Lanes sums[kColumns][2] = {};
    for (int64_t t = 0; t < terms; ++t) {
      const auto* a = reinterpret_cast<const Lanes*>(&panels.a[rows.first / kStripRows][t][row]);
#pragma GCC unroll 6
      for (int q = 0; q < kColumns; ++q) {
        sums[q][0] += a[0] * panels.b[column + q][t];
        sums[q][1] += a[1] * panels.b[column + q][t];
      }
    }
#pragma GCC unroll 6
    for (int q = 0; q < kColumns; ++q) {
      auto* totals = reinterpret_cast<Lanes*>(&panels.sums[column + q][rows.first + row]);
      totals[0] += sums[q][0];
      totals[1] += sums[q][1];
    }
  }
}

template <typename Number, int kVectorBytes>
CONVRIG_VECTORISED void multiply_as(Panels<Number>& panels, int64_t rows, int64_t columns, int64_t terms) {
  for (int64_t row = 0; row < rows; row += kStripRows) {
    const Range strip{row, std::min(kStripRows, rows - row)};
    int64_t q = 0;
    for (; q + kTileColumns <= columns; q += kTileColumns) {
      multiply_tiles<Number, kVectorBytes, kTileColumns>(panels, strip, q, terms);
    }
    for (; q + 2 <= columns; q += 2) multiply_tiles<Number, kVectorBytes, 2>(panels, strip, q, terms);
    if (q < columns) multiply_tiles<Number, kVectorBytes, 1>(panels, strip, q, terms);
  }
}

template <typename Number>
void multiply(Panels<Number>& panels, int64_t rows, int64_t columns, int64_t terms) {
  with_vector_bytes([&](auto bytes) { multiply_as<Number, bytes()>(panels, rows, columns, terms); });
}

// Copies values to doubles, and leaves their squares in their place.
CONVRIG_VECTORISED void widen_and_square(float* values, double* wide, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    wide[i] = values[i];
    values[i] *= values[i];
  }
}

template <typename Type>
CONVRIG_VECTORISED void gather_a(const Contraction& contraction, Scratch& scratch, int64_t terms) {
  const auto* a = static_cast<const typename Type::Bits*>(contraction.a.data);
  const Rows& rows = scratch.rows;
  const int64_t strips = blocks_of(rows.count, kStripRows);
  bool is_run[kBlockRows / kStripRows];
  for (int64_t s = 0; s < strips; ++s) is_run[s] = are_consecutive(rows.in_a + s * kStripRows, kStripRows);
  const int64_t last = contraction.a.elements() - 1;
  uint64_t size[3];
  for (int axis = 0; axis < 3; ++axis) size[axis] = static_cast<uint64_t>(contraction.a.size[kDepth + axis]);

  for (int64_t t = 0; t < terms; ++t) {
    const Step term = scratch.terms_in_a[t];
    const bool meets_padding = !contraction.meet(rows.lowest, term) || !contraction.meet(rows.highest, term);
    for (int64_t s = 0; s < strips; ++s) {
      float* values = scratch.singles.a[s][t];
      const int64_t first = s * kStripRows;
      const int64_t start = rows.in_a[first] + term.offset;
      // What stands for padding is read from anywhere in a, and then cleared.
      if (is_run[s] && start >= 0 && start + kStripRows - 1 <= last) {
        for (int64_t i = 0; i < kStripRows; ++i) values[i] = static_cast<float>(Type::read(a[start + i]));
      } else {
        for (int64_t i = 0; i < kStripRows; ++i) {
          const auto offset =
              std::min(static_cast<uint64_t>(rows.in_a[first + i] + term.offset), static_cast<uint64_t>(last));
          values[i] = static_cast<float>(Type::read(a[offset]));
        }
      }
      if (!meets_padding) continue;
      for (int64_t i = 0; i < kStripRows; ++i) {
        bool inside = true;
        for (int axis = 0; axis < 3; ++axis) {
          inside &= static_cast<uint64_t>(rows.position[axis][first + i] + term.position[axis]) < size[axis];
        }
        values[i] = inside ? values[i] : 0;
      }
    }
  }
}

template <typename Type>
CONVRIG_VECTORISED void gather_b(const Contraction& contraction, Scratch& scratch, Range columns, int64_t terms) {
  const int64_t* offsets = scratch.terms_in_b;
  const bool is_run = are_consecutive(offsets, terms);
  for (int64_t q = 0; q < columns.count; ++q) {
    const auto* b = static_cast<const typename Type::Bits*>(contraction.b.data) +
                    (columns.first + q) * contraction.b.stride[kOuter];
    float* values = scratch.singles.b[q];
    if (is_run) {
      for (int64_t t = 0; t < terms; ++t) values[t] = static_cast<float>(Type::read(b[offsets[0] + t]));
    } else {
      for (int64_t t = 0; t < terms; ++t) values[t] = static_cast<float>(Type::read(b[offsets[t]]));
    }
  }
}

template <typename From, typename To>
CONVRIG_VECTORISED void add_run(const From* from, To* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += from[i];
}

void find_rows(const Contraction& contraction, int64_t group, Range range, Rows& rows) {
  rows.count = range.count;
  Contraction::Row row = contraction.row(group, range.first);
  rows.lowest = rows.highest = row.in_a;
  // The last row fills up its strip.
  for (int64_t i = 0; i < blocks_of(range.count, kStripRows) * kStripRows; ++i) {
    if (i < range.count) row = contraction.row(group, range.first + i);
    rows.in_a[i] = row.in_a.offset;
    rows.in_result[i] = row.in_result;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t position = rows.position[axis][i] = row.in_a.position[axis];
      rows.lowest.position[axis] = std::min(rows.lowest.position[axis], position);
      rows.highest.position[axis] = std::max(rows.highest.position[axis], position);
    }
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
    find_rows(contraction, group, rows, scratch.rows);
    std::fill_n(&scratch.singles.sums[0][0], columns.count * kBlockRows, 0.0F);
    if (is_real()) std::fill_n(&scratch.doubles.sums[0][0], columns.count * kBlockRows, 0.0);
  }

  void add_panel(Range terms) {
    for (int64_t t = 0; t < terms.count; ++t) {
      const Contraction::Term term = contraction_.term(group_, terms.first + t);
      scratch_.terms_in_a[t] = term.in_a;
      scratch_.terms_in_b[t] = term.in_b;
    }
    with_type(contraction_.a.element, [&](auto type) {
      gather_a<decltype(type)>(contraction_, scratch_, terms.count);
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
      multiply(scratch_.doubles, rows_.count, columns_.count, terms.count);
    }
    multiply(scratch_.singles, rows_.count, columns_.count, terms.count);
  }

  void add_to_expected() const {
    if (contraction_.row_list == nullptr && are_consecutive(scratch_.rows.in_result, rows_.count)) {
      for (int64_t q = 0; q < columns_.count; ++q) add_column(q);
      return;
    }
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

  void add_column(int64_t q) const {
    const int64_t slot = scratch_.rows.in_result[0] + (columns_.first + q) * contraction_.result.stride[kChannel];
    if (!is_real()) return add_run(scratch_.singles.sums[q], expected_.sums + slot, rows_.count);
    add_run(scratch_.doubles.sums[q], expected_.sums + slot, rows_.count);
    add_run(scratch_.singles.sums[q], expected_.squares + slot, rows_.count);
  }

  void add_one(int64_t i, int64_t q) const {
    const int64_t column = columns_.first + q;
    const int64_t offset = scratch_.rows.in_result[i] + column * contraction_.result.stride[kChannel];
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

void HostOps::contract(const Contraction& contraction, const Expected& expected) {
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
