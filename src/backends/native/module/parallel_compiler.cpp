#include "backends/native/module/parallel_compiler.h"

#include <sys/mman.h>
#include <unistd.h>

#include "backends/support.h"
#include "support/paths.h"
#include "support/process/client.h"

namespace convrig::backends::native {
namespace {

class CompilerProcess {
 public:
  explicit CompilerProcess(const std::string& nvrtc)
      : code_(::memfd_create("convrig-code", MFD_CLOEXEC)),
        client_(process::Launch{.arguments = {installed_path("lib/convrig/convrig-nvrtc"), nvrtc},
                                // NVRTC would otherwise start the driver, to look into the driver's cache.
                                .environment = {{"CUDA_CACHE_DISABLE", "1"}, {"CUDA_VISIBLE_DEVICES", ""}},
                                .descriptors = {{kCodeDescriptor, code_.number()}}}) {}

  std::string compile(const std::string& source, int capability) {
    Record request;
    request.add_text("source", source);
    request.add("capability", int64_t{capability});
    client_.send(request);
    const Record reply = client_.receive();
    const std::optional<int64_t> bytes = reply.integer("bytes");
    if (!bytes) throw Failure(CONVRIG_ERROR, reply.text("error"));
    std::string code(static_cast<size_t>(*bytes), '\0');
    if (::pread(code_.number(), code.data(), code.size(), 0) != *bytes)
      throw Failure(CONVRIG_ERROR, "the compiler's process left only a part of the code");
    return code;
  }

 private:
  process::Descriptor code_;
  process::Client client_;
};

}  // namespace

std::string ParallelCompiler::compile(const std::string& source, int capability) const {
  if (const std::unique_lock lock(busy_, std::try_to_lock); lock) return compiler_.compile(source, capability);
  thread_local std::optional<CompilerProcess> own;
  if (!own) own.emplace(compiler_.library_path());
  try {
    return own->compile(source, capability);
  } catch (const process::Lost& lost) {
    own.reset();
    throw Failure(CONVRIG_ERROR, std::string("the compiler's process ") + lost.what());
  }
}

}  // namespace convrig::backends::native
