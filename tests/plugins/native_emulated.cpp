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

std::string grid_of(const char* call, const Launch& shape) {
  return std::string("  emulation::run_grid([] { ") + call + "; }, " + std::to_string(shape.blocks) + ", " +
         std::to_string(shape.threads) + ", " + std::to_string(shape.shared_bytes) + ");\n";
}

std::string host_source(const Program& program) {
  std::string source = source_of(program, "#include \"" EMULATED_GPU "\"\n") + R"(
Element* operands[4];
extern "C" void run(void* const* given, const size_t* bytes) {
  for (int i = 0; i < 4; ++i) emulation::ranges[i] = {reinterpret_cast<char*>(operands[i] = static_cast<Element*>(given[i])), bytes[i]};
)";
  if (program.sum.blocks == 0)
    return source + grid_of("convolve(operands[0], operands[1], operands[2])", program.convolve) + "}\n";
  return source + grid_of("convolve(operands[0], operands[1], operands[3])", program.convolve) +
         grid_of("add_partial_sums(reinterpret_cast<Quad*>(operands[3]), operands[2])", program.sum) + "}\n";
}

struct Kernel {
  void* library;
  Run run;
  size_t workspace;
};

convrig_status list(void* /*state*/, const convrig_problem* problem, convrig_listing* listing, convrig_text* why) {
  const char* size = std::getenv("CONVRIG_TEST_MULTIPROCESSORS");
  return guarded(why, [&] { list_programs(*problem, size != nullptr ? Gpu{std::atoi(size)} : Gpu{}, *listing); });
}

convrig_status build(void* /*state*/, void* context, const convrig_problem* /*problem*/, size_t position,
                     convrig_kernel* built, convrig_text* why) {
  return guarded(why, [&] {
    static int count = 0;
    const Program& program = listed_program(context, position);
    const std::string stem = std::filesystem::temp_directory_path() /
                             ("emulated-" + std::to_string(::getpid()) + "-" + std::to_string(++count));
    std::ofstream(stem + ".cpp") << host_source(program);
    const std::string command = CXX_COMPILER
                                " -std=c++20 -O1 -w -D__device__= -fno-strict-aliasing -fPIC -shared -Wl,-Bsymbolic '" +
                                stem + ".cpp' -o '" + stem + ".so'";
    if (std::system(command.c_str()) != 0) throw Failure(CONVRIG_ERROR, stem + ".cpp does not compile");
    Kernel kernel{::dlopen((stem + ".so").c_str(), RTLD_NOW), nullptr, program.workspace};
    for (const char* suffix : {".cpp", ".so"}) std::filesystem::remove(stem + suffix);
    if (kernel.library == nullptr) throw Failure(CONVRIG_ERROR, ::dlerror());
    find_function(kernel.library, "run", kernel.run);
    built->workspace = program.workspace;
    built->handle = new Kernel(kernel);
  });
}

convrig_status launch(void* /*state*/, void* handle, const convrig_problem* problem, const convrig_buffers* buffers,
                      convrig_text* /*why*/) {
  const Kernel& kernel = *static_cast<Kernel*>(handle);
  const auto [first, second, result] = operands_of(problem->direction, *buffers);
  const auto bytes_of = [&](const void* operand) {
    const convrig_tensor& tensor = operand == buffers->x ? problem->x : operand == buffers->w ? problem->w : problem->y;
    return static_cast<size_t>(tensor.elements * layer_of(*problem).element_bytes());
  };
  void* const operands[] = {first, second, result, buffers->workspace};
  const size_t bytes[] = {bytes_of(first), bytes_of(second), bytes_of(result), kernel.workspace};
  kernel.run(operands, bytes);
  return CONVRIG_OK;
}

constexpr convrig_backend kBackend{
    .struct_size = sizeof(convrig_backend),
    .version = CONVRIG_PLUGIN_VERSION,
    .name = "emulated",
    .device_kind = CONVRIG_CPU,
    .flags = CONVRIG_NO_CONVERSIONS,
    .list = list,
    .launch = launch,
    .build = build,
    .release =
        [](void*, void* handle) {
          ::dlclose(static_cast<Kernel*>(handle)->library);
          delete static_cast<Kernel*>(handle);
        },
    .forget = [](void*, void* context) { forget_programs(context); },
};

}  // namespace

const convrig_backend* convrig_plugin() { return &kBackend; }
