#pragma once

#include <string>

#include "support/process/descriptor.h"
#include "support/record.h"

namespace convrig::runners::python {

/// A file in memory, to which a plug-in's worker writes its threads' stacks as it crashes, or shortly before a
/// time-out.
class Traceback {
 public:
  explicit Traceback(std::string plugin);

  int file() const { return file_.number(); }
  /// The user's innermost line, as " (mine.py:7: spin())", or nothing. `greeting` is the worker's.
  std::string quote(const Record& greeting) const;

 private:
  std::string plugin_;
  process::Descriptor file_;
};

}  // namespace convrig::runners::python
