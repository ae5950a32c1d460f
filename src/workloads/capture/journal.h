#pragma once

#include <filesystem>

#include "core/workload.h"
#include "support/messages.h"
#include "support/temporary_folder.h"

namespace convrig::capture {

/// Where a call ran, and under which of PyTorch's settings.
struct CallSettings {
  bool on_gpu = false;
  /// It did not pass through aten::convolution or its backward pass. Only a capture for tuning can tell.
  bool is_direct = false;
  bool benchmark = false;
  bool deterministic = false;             ///< The flag of cuDNN, or on the CPU of oneDNN.
  bool deterministic_algorithms = false;  ///< The flag for all operators.
  bool without_library = false;           ///< cuDNN, or on the CPU oneDNN, was turned off.
  int64_t threads = 0;                    ///< On the CPU.
};

/// What one Python process has written down (python/capture/convrig_capture/journal.py).
struct Journal {
  std::string python;  ///< Its interpreter.
  std::string torch;   ///< PyTorch's version, once it was imported.
  bool torch_missing = false;
  std::string hook_failure;
  std::optional<int64_t> rank;
  int64_t calls = 0;
  std::vector<Entry> entries;
  std::vector<CallSettings> settings;  ///< One for each entry.
  bool has_unread_fusion = false;
  /// Pairs of a call and the reason why it gives no problem.
  std::vector<std::pair<std::string, std::string>> refusals;
};

/// A private folder, into which the processes of one program write. It is removed with this object.
class JournalFolder : public TemporaryFolder {
 public:
  JournalFolder() : TemporaryFolder("capture") {}

  /// By rank, then by starting time. The processes may still be running.
  std::vector<Journal> read() const;
};

/// "rank 1: 60 calls (PyTorch 2.11.0 in /usr/bin/python3)".
std::string describe(const Journal& journal);

/// The sum over all processes. With `messages`, it says which parts of epilogues it dropped.
Workload merge_journals(const std::vector<Journal>& journals, bool fused = false, Messages* messages = nullptr);
/// Names what is missing from that sum, and explains an empty one.
void report_gaps(const std::vector<Journal>& journals, Messages& messages);
/// "captured 120 calls in 2 processes (ranks 0, 1); the counts are their sum".
std::string summarise(const std::vector<Journal>& journals);

}  // namespace convrig::capture
