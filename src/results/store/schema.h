#pragma once

#include <string>

#include "core/setup.h"
#include "results/store/sqlite.h"

// The file format. A trial is what one setup made of one subject, which is a problem or a whole model.
namespace convrig::store {

inline constexpr int64_t kSchemaVersion = 1;
inline constexpr std::string_view kProblemKind = "problem";
inline constexpr std::string_view kModelKind = "model";
/// Stands for convrig's version in the setup of rows that were printed, and then merged.
inline constexpr std::string_view kUnknownVersion = "unknown";

/// Whether the file is marked as a store, of any version.
bool is_store(const std::string& path);

/// Both throw an Error for a file that is not a store or comes from a newer convrig, and leave it as it was.
/// This one makes the store if the file is absent or empty.
Connection open_to_write(const std::string& path);
Connection open_to_read(const std::string& path);

/// A setup's details as the `setups` table holds them, with convrig's version among them.
std::string details_json(const Setup& setup);
/// The rows of a trial.
std::vector<Record> rows_of(Connection& connection, int64_t trial);

}  // namespace convrig::store
