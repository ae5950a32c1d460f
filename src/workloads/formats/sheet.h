#pragma once

#include <map>
#include <tuple>

#include "support/io/csv_table.h"

// A table of layers as people make one: under the usual headings, with a column for each axis or one number for all,
// and without the columns that never change.
namespace convrig::formats::sheet {

/// Whether these columns give channels, an input and a filter, and yet are not a problem record's.
bool is_header(const Cells& keys);

/// Whether the row sums up the ones above it, and so is no layer.
bool is_total(const Cells& row);

/// A row under a problem record's own keys, as a spreadsheet saved it again. Throws a Refusal.
Record restated_record(const Record& row, char delimiter);

/// What a column holds: a field of the problem record, or one axis of it.
struct Meaning {
  static constexpr size_t kWholeField = 3;

  std::string field;
  size_t axis = kWholeField;  ///< Depth, height or width.

  bool operator<(const Meaning& other) const { return std::tie(field, axis) < std::tie(other.field, other.axis); }
};

/// The headings that stand for each thing.
using Columns = std::multimap<Meaning, std::string>;

class Sheet {
 public:
  /// Throws an Error, which starts with `place`, if two columns stand for one thing.
  Sheet(const Cells& keys, const std::string& place);

  /// What is left to defaults, and which columns are not read. Empty if neither.
  const std::string& assumptions() const { return assumptions_; }
  /// Throws a Refusal.
  Record problem_record(const Record& row, char delimiter) const;
  /// Whether a row was read as 1D only because its input is one number.
  bool may_be_square(const Record& problem) const;

 private:
  Columns columns_;
  std::string assumptions_;
};

}  // namespace convrig::formats::sheet
