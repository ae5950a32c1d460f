#pragma once

#include <functional>
#include <string>

#include "core/messages.h"
#include "core/workload.h"

namespace convrig::formats {

struct WriteOptions {
  bool origin = false;  ///< Keep each problem's file and line, where the format has a place for them.
};

/// Where a writer puts its text, and owns up to what it could not keep.
class Writing {
 public:
  Writing(std::string_view format, WriteOptions options, Messages& messages)
      : format_(format), options_(options), messages_(messages) {}

  const WriteOptions& options() const { return options_; }
  Messages& messages() { return messages_; }

  /// Calls `write` on each entry. One on which it throws a Refusal is reported as left out.
  void for_each(const Workload& workload, const std::function<void(const Entry&)>& write);
  /// Says once that the format has no place for `what`, such as "counts".
  void dropped(std::string_view what);

  int64_t entries_written() const { return entries_written_; }

  std::string text;

 private:
  std::string_view format_;
  WriteOptions options_;
  Messages& messages_;
  int64_t entries_written_ = 0;
};

}  // namespace convrig::formats
