// convrig-nvrtc LIBRARY: compiles for a ParallelCompiler, until that closes the channel.
#include <unistd.h>

#include "backends/native/module/parallel_compiler.h"
#include "support/process/client.h"

namespace convrig::backends::native {
namespace {

Record answer(const Compiler& compiler, const Record& request) {
  Record reply;
  try {
    const std::string code =
        compiler.compile(request.text("source"), static_cast<int>(request.integer("capability").value()));
    if (::pwrite(kCodeDescriptor, code.data(), code.size(), 0) != std::ssize(code))
      throw Error("the compiler's process has no room for the code");
    reply.add("bytes", int64_t{std::ssize(code)});
  } catch (const std::exception& error) {
    reply.add_text("error", error.what());
  }
  return reply;
}

void serve(const char* library) {
  using process::Channel;
  const Compiler compiler(library);
  Channel channel{process::Descriptor(process::kChannelDescriptor)};
  std::string line;
  for (auto event = channel.receive(line); event != Channel::Event::closed; event = channel.receive(line)) {
    if (event == Channel::Event::line) channel.send(to_json(answer(compiler, record_from_json(line))));
  }
}

}  // namespace
}  // namespace convrig::backends::native

int main(int count, char** arguments) {
  try {
    if (count != 2) throw convrig::Error("only convrig itself starts this program");
    convrig::backends::native::serve(arguments[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "convrig-nvrtc: %s\n", error.what());
    return 1;
  }
}
