#pragma once

#include "support/io/csv_table.h"
#include "workloads/formats/format.h"

// convrig's own problem records: as JSON lines, and as a spreadsheet.
namespace convrig::formats::jsonl {

/// Gives the text of each record, with its line.
void for_each_record(Input& input, const std::function<void(std::string_view json, int64_t line)>& take);

bool recognises(std::string_view text);
void read(Input& input, ReadContext& reading);
void write(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::jsonl

namespace convrig::formats::csv {

/// Whether these are the keys of a table of problems, or of results. For CsvTable.
bool is_header(const Cells& keys);

bool recognises(std::string_view text);
void read(Input& input, ReadContext& reading);
void write(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::csv
