#pragma once

#include <memory>
#include <string>
#include <vector>

#include "results/compare/baseline.h"

namespace convrig::report {

enum class ResultFormat { table, csv, jsonl, md };

/// Turns outcomes into text one by one, so that output can fill as they arrive. Each call returns whole lines.
class Printer {
 public:
  virtual ~Printer() = default;
  virtual std::string begin() { return ""; }
  virtual std::string add(const Outcome& outcome) = 0;
  virtual std::string end() { return ""; }
};

/// What a table must know before its first line, to choose its columns and their widths.
struct TableLayout {
  std::vector<Entry> entries;
  Lineup lineup;
  bool colour = false;
};

std::unique_ptr<Printer> make_printer(ResultFormat format, const TableLayout& layout);

}  // namespace convrig::report

template <>
inline constexpr auto convrig::kNames<convrig::report::ResultFormat> = std::to_array<std::string_view>({"table", "csv",
                                                                                                        "jsonl", "md"});
