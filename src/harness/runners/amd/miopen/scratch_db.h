#pragma once

#include "support/temporary_folder.h"

namespace convrig::runners::amd {

/// A copy of the user's MIOpen databases. Find stores the solver that it was forced to take, and the user's programs
/// would go on to use that, so the driver never sees the originals.
class ScratchDb {
 public:
  /// Copies the perf-db, which holds the user's tuning. Each function throws if it cannot write.
  ScratchDb();

  std::string path() const { return folder_.path(); }
  /// Makes the find-db the user's again, so that MIOpen chooses as it does for the user's programs.
  void restore_find_db() const;
  /// The driver names its solver by the find-db, so no earlier record may stand there.
  void clear_find_db() const;

 private:
  void copy_files(bool (*is_wanted)(const std::string& name)) const;

  TemporaryFolder folder_{"miopen-db"};
  std::filesystem::path original_;
};

}  // namespace convrig::runners::amd
