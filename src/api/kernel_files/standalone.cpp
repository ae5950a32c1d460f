#include "api/kernel_files/standalone.h"

#include <fmt/ranges.h>

#include <cctype>

#include "results/report/units.h"

namespace convrig::kernel_files {
namespace {

struct Argument {
  std::string name, shape;
  bool is_result = false;
};

std::string shape_text(int64_t outer, int64_t channels, const std::vector<int64_t>& axes, Layout layout) {
  std::vector<int64_t> sizes{outer};
  sizes.insert(sizes.end(), axes.begin(), axes.end());
  sizes.insert(layout == Layout::nchw ? sizes.begin() + 1 : sizes.end(), channels);
  return fmt::format("[{}]", fmt::join(sizes, "]["));
}

// The two inputs and the result, as the layer sees them, and then the tensors of any epilogue.
std::vector<Argument> arguments_of(const Problem& problem) {
  std::vector<int64_t> input;
  std::vector<int64_t> filter;
  std::vector<int64_t> output;
  for (const Axis& axis : problem.axes) {
    input.push_back(axis.input);
    filter.push_back(axis.filter);
    output.push_back(problem.output(axis));
  }
  const auto [outer, inner] = problem.transposed ? std::pair{problem.c, problem.k} : std::pair{problem.k, problem.c};
  const std::string x = shape_text(problem.n, problem.c, input, problem.layout);
  const std::string w = shape_text(outer, inner / problem.groups, filter, problem.filter_layout);
  const std::string y = shape_text(problem.n, problem.k, output, problem.out_layout);
  if (problem.dir == Direction::bwd_data) return {{"dy", y}, {"w", w}, {"dx", x, true}};
  const bool forward = problem.dir == Direction::fwd;
  std::vector<Argument> arguments{{"x", x}, forward ? Argument{"w", w} : Argument{"dy", y}};
  arguments.push_back(forward ? Argument{"y", y, true} : Argument{"dw", w, true});
  if (problem.epilogue.bias)
    arguments.push_back({forward ? "bias" : "dbias", fmt::format("[{}]", problem.k), !forward});
  if (problem.epilogue.residual) arguments.push_back({"residual", y});
  return arguments;
}

std::string figures_text(const std::optional<Figures>& figures) {
  if (!figures)
    return "// NOT VERIFIED AND NOT TIMED: written without a GPU, with the tiling that an estimate put first.\n";
  const Result& own = figures->own;
  std::string text =
      fmt::format("// Measured on {} ({} cache; {}):\n//   {}.\n", printable(own.device), name(own.cache),
                  printable(own.library + (figures->library != nullptr ? "; " + figures->library->library : "")),
                  printable(figures->summary()));
  if (!own.coverage.empty()) text += fmt::format("//   Checked in part: {}.\n", printable(own.coverage));
  return text;
}

std::string launch_text(const Problem& problem, const native::KernelSource& kernel,
                        const std::vector<Argument>& arguments) {
  // A transposed layer's input is the output side of the convolution that computes it.
  const bool swapped = problem.transposed && problem.dir == Direction::bwd_weight;
  const std::string operands =
      fmt::format("{}, {}, {}, workspace, {}, {}", arguments[swapped ? 1 : 0].name, arguments[swapped ? 0 : 1].name,
                  arguments[2].name, problem.epilogue.bias ? arguments[3].name : "nullptr",
                  problem.epilogue.residual ? "residual" : "nullptr");
  std::string text = "  cudaError_t status = cudaSuccess;\n";
  for (const native::Launch& launch : kernel.launches) {
    text +=
        fmt::format("  if (status == cudaSuccess) status = launch({}, {}, {}, {}, {}, stream, {});\n", launch.function,
                    launch.blocks, launch.threads, launch.shared_bytes, &launch != kernel.launches.data(), operands);
  }
  return text + "  return status;\n";
}

constexpr std::string_view kLauncher = R"(template <typename... Parameters, typename... Pointers>
cudaError_t launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, int shared_bytes, bool waits_inside,
                   cudaStream_t stream, Pointers... pointers) {
  cudaFuncAttributes compiled{};
  cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  if (status == cudaSuccess && waits_inside) status = cudaFuncGetAttributes(&compiled, kernel);
  if (status != cudaSuccess) return status;
  // Only code for sm_90 and later waits inside for the kernel before it, so only that may start early.
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t shape{dim3(blocks), dim3(threads), static_cast<size_t>(shared_bytes), stream, &early,
                                 compiled.ptxVersion >= 90 ? 1U : 0U};
  return cudaLaunchKernelEx(&shape, kernel, static_cast<Parameters>(pointers)...);
}
)";

// So that several files can be linked into one program.
std::string without_c_names(std::string source) {
  constexpr std::string_view kLinkage = "extern \"C\" ";
  for (size_t at = source.find(kLinkage); at != std::string::npos; at = source.find(kLinkage, at))
    source.erase(at, kLinkage.size());
  return source;
}

}  // namespace

std::string Figures::summary() const {
  std::string text = fmt::format("{}, {}", report::format_time(own.timing->time_us), name(own.verdict));
  if (library == nullptr) return text;
  const double gain = library->timing->time_us / own.timing->time_us;
  return fmt::format("{}; {}{:.2f}x the speed of {}'s best, {} ({})", text, gain < 1 ? "SLOWER: " : "", gain,
                     library->backend, library->kernel, report::format_time(library->timing->time_us));
}

std::string identifier_of(const Problem& problem) {
  std::string identifier;
  for (const char letter : describe(problem)) {
    identifier +=
        letter == '>' ? "to" : std::string(1, std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_');
  }
  return identifier;
}

std::string standalone_source(const Problem& problem, const native::KernelSource& kernel, const std::string& name,
                              const std::optional<Figures>& figures) {
  const auto arguments = arguments_of(problem);
  int shared_bytes = 0;
  for (const native::Launch& launch : kernel.launches) shared_bytes = std::max(shared_bytes, launch.shared_bytes);
  std::string shapes;
  std::string parameters;
  for (const Argument& argument : arguments) {
    shapes += fmt::format("//   {:<2} {}\n", argument.name, argument.shape);
    parameters += fmt::format("{}void* {}, ", argument.is_result ? "" : "const ", argument.name);
  }
  return fmt::format(
      R"(// {problem}
// Kernel {kernel} of convrig {version}, under the MIT licence.
//
{figures}//
// It takes this problem alone, and needs {gpus} with {shared} KiB of shared memory for a block:
//   nvcc -std=c++17 {architecture} -shared -Xcompiler -fPIC {name}.cu -o kernel.so
// Tensors are dense, of {dtype}, and aligned to 16 bytes. The result is overwritten, and may not overlap an input.
{shapes}// An infinity or NaN in an input may spread to neighbouring results, in other groups too.

#include <cuda_runtime.h>

// The bytes of scratch memory that a call needs, aligned to 16. With none, `workspace` may be null.
extern "C" size_t {name}_workspace() {{ return {workspace}; }}

// Queues the convolution on the stream.
extern "C" cudaError_t {name}(
    {parameters}void* workspace, cudaStream_t stream);

// One shape leaves parts of the template unused, and negative origins pass through unsigned sums.
#pragma nv_diag_suppress 68, 177, 186

namespace {{

{device}
{launcher}
}}  // namespace

extern "C" cudaError_t {name}(
    {parameters}void* workspace, cudaStream_t stream) {{
{launch}}}
)",
      fmt::arg("problem", describe(problem)), fmt::arg("kernel", kernel.name), fmt::arg("version", CONVRIG_VERSION),
      fmt::arg("figures", figures_text(figures)), fmt::arg("name", name),
      fmt::arg("dtype", problem.dtype == Dtype::tf32 ? "f32" : convrig::name(problem.dtype)),
      fmt::arg("shapes", shapes), fmt::arg("gpus", kernel.wgmma ? "sm_90" : "sm_80 or later"),
      fmt::arg("architecture", kernel.wgmma ? "-gencode=arch=compute_90a,code=sm_90a" : "-arch=native"),
      fmt::arg("launcher", kLauncher), fmt::arg("shared", std::max(native::divide_up(shared_bytes, 1024), 1)),
      fmt::arg("workspace", kernel.workspace), fmt::arg("parameters", parameters),
      fmt::arg("device", without_c_names(native::text_of(kernel))),
      fmt::arg("launch", launch_text(problem, kernel, arguments)));
}

}  // namespace convrig::kernel_files
