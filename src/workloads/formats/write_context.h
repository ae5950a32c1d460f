#pragma once

#include <functional>
#include <string>

#include "core/workload.h"
#include "support/messages.h"

namespace convrig::formats {

/// ckProfiler's arguments carry no version. These are its forms of October 2024 and of 2026.
enum class CkForm { of_2024, of_2026 };

struct WriteOptions {
  bool origin = false;  ///< Keep each problem's file and line, where the format has a place for them.
  CkForm ck_form = CkForm::of_2026;
  std::optional<int64_t> ck_verify;  ///< Unset for the format's usual value.
  bool ck_time = true;
  bool total_channels = false;  ///< For ck-dataset.
  std::string device;           ///< A script's, by the framework's name for it; empty for a GPU if there is one.
};

/// Where a writer puts its text, and owns up to what it could not keep.
class WriteContext {
 public:
  WriteContext(std::string_view format, WriteOptions options, Messages& messages)
      : format_(format), options_(std::move(options)), messages_(messages) {}

  const WriteOptions& options() const { return options_; }
  Messages& messages() { return messages_; }

  /// A writer that can state an epilogue says so first. For any other, the two calls below leave fused problems out.
  void states_epilogues() { states_epilogues_ = true; }
  /// Calls `write` on each entry. One on which it throws a Refusal is reported as left out.
  void for_each(const Workload& workload, const std::function<void(const Entry&)>& write);
  /// The workload with each problem as `restate` gives it, and equal ones merged. Says once how problems were changed.
  /// One on which it throws a Refusal is reported as left out.
  Workload restated(const Workload& workload, const std::function<Problem(const Problem&)>& restate);
  /// For a format that holds problems alone: says so if the entry has a count or an observed time.
  void drop_usage(const Entry& entry);
  /// Says once that the format has no place for `what`, such as "counts".
  void dropped(std::string_view what);

  int64_t entries_written() const { return entries_written_; }

  std::string text;

 private:
  void require_statable(const Problem& problem) const;
  void note_changes(const Problem& original, const Problem& stated);

  std::string_view format_;
  WriteOptions options_;
  Messages& messages_;
  bool states_epilogues_ = false;
  int64_t entries_written_ = 0;
};

/// With one group, gnhwc is the same memory as nhwc. Throws a Refusal that names `tool` for any other gnhwc problem.
Problem without_gnhwc(Problem problem, std::string_view tool);

}  // namespace convrig::formats
