// The native back end on the CPU: the same tilings and the same text, compiled by the C++ compiler against
// emulated_gpu.h. CONVRIG_TEST_MULTIPROCESSORS sets the size of the GPU that tilings are chosen for, so that small
// problems can get the tilings of large ones.

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "backends/native/plans/listing.h"
#include "backends/support.h"

namespace {

using namespace convrig::native;
using namespace convrig::backends;

using Run = void (*)(void* const* operands, const size_t* bytes);

std::string host_source(const KernelSource& kernel) {
  std::string source = text_of(kernel, "#include \"" EMULATED_GPU "\"\n") + R"(
struct Operand {
  void* pointer;
  template <typename Value> operator Value*() const { return static_cast<Value*>(pointer); }
} operands[6];
extern "C" void run(void* const* given, const size_t* bytes) {
  for (int i = 0; i < 6; ++i) emulation::ranges[i] = {static_cast<char*>(operands[i].pointer = given[i]), bytes[i]};
)";
  for (const Launch& launch : kernel.launches) {
    source += std::string("  emulation::run_grid([] { ") + launch.function +
              "(operands[0], operands[1], operands[2], operands[3], operands[4], operands[5]); }, " +
              std::to_string(launch.blocks) + ", " + std::to_string(launch.threads) + ", " +
              std::to_string(launch.shared_bytes) + ");\n";
  }
  return source + "}\n";
}

struct Kernel {
  void* library;
  Run run;
  size_t workspace;
};

convrig_status list(void* /*state*/, const convrig_problem* problem, convrig_listing* listing, convrig_text* why) {
  const char* size = std::getenv("CONVRIG_TEST_MULTIPROCESSORS");
  const Gpu gpu{.multiprocessors = size != nullptr ? std::atoi(size) : Gpu{}.multiprocessors, .has_wgmma = false};
  return guarded(why, [&] { list_kernels(*problem, gpu, *listing); });
}

convrig_status build(void* /*state*/, void* context, const convrig_problem* /*problem*/, size_t position,
                     convrig_kernel* built, convrig_text* why) {
  return guarded(why, [&] {
    static int count = 0;
    const KernelSource& source = listed_kernel(context, position);
    const std::string stem = std::filesystem::temp_directory_path() /
                             ("emulated-" + std::to_string(::getpid()) + "-" + std::to_string(++count));
    std::ofstream(stem + ".cpp") << host_source(source);
    const std::string command = CXX_COMPILER
                                " -std=c++20 -O1 -w -D__device__= -fno-strict-aliasing -fPIC -shared -Wl,-Bsymbolic '" +
                                stem + ".cpp' -o '" + stem + ".so'";
    if (std::system(command.c_str()) != 0) throw Failure(CONVRIG_ERROR, stem + ".cpp does not compile");
    Kernel kernel{::dlopen((stem + ".so").c_str(), RTLD_NOW), nullptr, source.workspace};
    for (const char* suffix : {".cpp", ".so"}) std::filesystem::remove(stem + suffix);
    if (kernel.library == nullptr) throw Failure(CONVRIG_ERROR, ::dlerror());
    find_function(kernel.library, "run", kernel.run);
    built->workspace = source.workspace;
    built->handle = new Kernel(kernel);
  });
}

convrig_status launch(void* /*state*/, void* handle, const convrig_problem* problem, const convrig_buffers* buffers,
                      convrig_text* /*why*/) {
  const Kernel& kernel = *static_cast<Kernel*>(handle);
  const auto operands = operands_of(problem->direction, *buffers);
  const auto bytes_of = [&](const void* operand) {
    const convrig_tensor& tensor = operand == buffers->x ? problem->x : operand == buffers->w ? problem->w : problem->y;
    return static_cast<size_t>(tensor.elements * layer_of(*problem).element_bytes());
  };
  const int64_t biases = problem->bias == CONVRIG_NO_BIAS     ? 0
                         : problem->bias == CONVRIG_BIAS_ON_X ? problem->c
                                                              : problem->k;
  const auto bias_bytes = static_cast<size_t>(biases * layer_of(*problem).element_bytes());
  const size_t bytes[] = {bytes_of(operands[0]),
                          bytes_of(operands[1]),
                          bytes_of(operands[2]),
                          kernel.workspace,
                          bias_bytes,
                          problem->residual != 0 ? bytes_of(operands[2]) : 0};
  kernel.run(operands.data(), bytes);
  return CONVRIG_OK;
}

constexpr convrig_backend kBackend{
    .struct_size = sizeof(convrig_backend),
    .version = CONVRIG_PLUGIN_VERSION,
    .name = "emulated",
    .device_kind = CONVRIG_CPU,
    .flags = CONVRIG_NO_CONVERSIONS | CONVRIG_EPILOGUES,
    .list = list,
    .launch = launch,
    .build = build,
    .release =
        [](void*, void* handle) {
          ::dlclose(static_cast<Kernel*>(handle)->library);
          delete static_cast<Kernel*>(handle);
        },
    .forget = [](void*, void* context) { forget_kernels(context); },
};

}  // namespace

const convrig_backend* convrig_plugin() { return &kBackend; }
