#include "api/kernel_files/standalone.h"

#include <fmt/ranges.h>

#include <cctype>

#include "backends/native/plans/templates.h"
#include "results/report/units.h"

namespace convrig::kernel_files {
namespace {

struct Argument {
  std::string name, shape;
};

std::string shape_text(int64_t outer, int64_t channels, const std::vector<int64_t>& axes, Layout layout) {
  std::vector<int64_t> sizes{outer};
  sizes.insert(sizes.end(), axes.begin(), axes.end());
  sizes.insert(layout == Layout::nchw ? sizes.begin() + 1 : sizes.end(), channels);
  return fmt::format("[{}]", fmt::join(sizes, "]["));
}

// The two inputs and the result, as the layer sees them.
std::array<Argument, 3> arguments_of(const Problem& problem) {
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
  if (problem.dir == Direction::fwd) return {{{"x", x}, {"w", w}, {"y", y}}};
  if (problem.dir == Direction::bwd_data) return {{{"dy", y}, {"w", w}, {"dx", x}}};
  return {{{"x", x}, {"dy", y}, {"dw", w}}};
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

std::string launch_text(const Problem& problem, const native::Program& program,
                        const std::array<Argument, 3>& arguments) {
  // A transposed layer's input is the output side of the convolution that computes it.
  const bool swapped = problem.transposed && problem.dir == Direction::bwd_weight;
  const auto& [blocks, threads, shared_bytes] = program.convolve;
  const bool sums = program.sum.blocks > 0;
  std::string text = fmt::format(
      R"(  cudaError_t status = cudaFuncSetAttribute(convolve, cudaFuncAttributeMaxDynamicSharedMemorySize, {2});
  if (status != cudaSuccess) return status;
  convolve<<<{0}, {1}, {2}, stream>>>(static_cast<const Element*>({3}), static_cast<const Element*>({4}),
      {5});
)",
      blocks, threads, shared_bytes, arguments[swapped ? 1 : 0].name, arguments[swapped ? 0 : 1].name,
      sums ? "workspace" : fmt::format("static_cast<Element*>({})", arguments[2].name));
  if (!sums) return text + "  return cudaGetLastError();\n";
  return text + fmt::format(R"(  if ((status = cudaGetLastError()) != cudaSuccess) return status;

  // Only code for sm_90 and later waits inside for the first kernel, so only that may start early.
  cudaFuncAttributes compiled{{}};
  if ((status = cudaFuncGetAttributes(&compiled, add_partial_sums)) != cudaSuccess) return status;
  cudaLaunchAttribute early{{}};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch{{dim3({}), dim3({}), {}, stream, &early, compiled.ptxVersion >= 90 ? 1U : 0U}};
  return cudaLaunchKernelEx(&launch, add_partial_sums, static_cast<const Quad*>(workspace), static_cast<Element*>({}));
)",
                            program.sum.blocks, program.sum.threads, program.sum.shared_bytes, arguments[2].name);
}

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

std::string standalone_source(const Problem& problem, const native::Program& program, const std::string& name,
                              const std::optional<Figures>& figures) {
  const auto arguments = arguments_of(problem);
  std::string shapes;
  for (const Argument& argument : arguments) shapes += fmt::format("//   {:<3}{}\n", argument.name, argument.shape);
  return fmt::format(
      R"(// {problem}
// Kernel {kernel} of convrig {version}, under the MIT licence.
//
{figures}//
// It takes this problem alone, and needs sm_80 or later with {shared} KiB of shared memory for a block:
//   nvcc -std=c++17 -arch=native -shared -Xcompiler -fPIC {name}.cu -o kernel.so
// Tensors are dense, of {dtype}, and aligned to 16 bytes. The result is overwritten, and may not overlap an input.
{shapes}// An infinity or NaN in an input may spread to neighbouring results, in other groups too.

#include <cuda_runtime.h>

// The bytes of scratch memory that a call needs, aligned to 16. With none, `workspace` may be null.
extern "C" size_t {name}_workspace() {{ return {workspace}; }}

// Queues the convolution on the stream.
extern "C" cudaError_t {name}(
    const void* {first}, const void* {second}, void* {result}, void* workspace, cudaStream_t stream);

#pragma nv_diag_suppress 177, 186  // One shape leaves parts of the template unused.

namespace {{

{device}
}}  // namespace

extern "C" cudaError_t {name}(
    const void* {first}, const void* {second}, void* {result}, void*{used}, cudaStream_t stream) {{
{launch}}}
)",
      fmt::arg("problem", describe(problem)), fmt::arg("kernel", program.name), fmt::arg("version", CONVRIG_VERSION),
      fmt::arg("figures", figures_text(figures)), fmt::arg("name", name),
      fmt::arg("dtype", problem.dtype == Dtype::tf32 ? "f32" : convrig::name(problem.dtype)),
      fmt::arg("shapes", shapes),
      fmt::arg("shared", std::max(native::divide_up(program.convolve.shared_bytes, 1024), 1)),
      fmt::arg("workspace", program.workspace), fmt::arg("first", arguments[0].name),
      fmt::arg("second", arguments[1].name), fmt::arg("result", arguments[2].name),
      fmt::arg("used", program.workspace > 0 ? " workspace" : " /*workspace*/"),
      fmt::arg("device", without_c_names(native::source_of(program, native::templates::kPrimitives))),
      fmt::arg("launch", launch_text(problem, program, arguments)));
}

}  // namespace convrig::kernel_files
