#pragma once

#include <map>

#include "harness/check/host/ops.h"
#include "support/process/child.h"
#include "support/record.h"

// The checker's memory, made visible to a worker, so that no tensor is ever sent.
namespace convrig::runners::python {

/// Allocates from one file in memory, which every worker has open.
class SharedHostOps final : public check::HostOps {
 public:
  SharedHostOps();

  check::Memory allocate(int64_t bytes) override;
  int file() const { return file_.number(); }
  /// Adds what a worker needs to open the block that holds `data`, and returns the block's start.
  const char* describe_block(const void* data, Record& request) const;

 private:
  struct Extent {
    int64_t offset;
    int64_t bytes;
  };

  process::Descriptor file_;
  int64_t end_ = 0;
  std::map<const char*, Extent> blocks_;
};

/// The same for memory of the CUDA device that is current. Throws an Error where the driver will not share it.
const char* describe_cuda_block(const void* data, Record& request);

}  // namespace convrig::runners::python
