#include "harness/runners/python/runner.h"

#include <omp.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "core/kernel_failure.h"
#include "harness/runners/python/kernel.h"
#include "harness/runners/python/plugin_kernel.h"
#include "harness/runners/python/pool.h"
#include "harness/runners/python/shared_memory.h"
#include "support/hash.h"
#include "support/host.h"
#include "support/process/python.h"

namespace convrig::runners::python {
namespace {

// On ROCm a first call may compile and time every kernel that MIOpen has.
constexpr std::chrono::seconds kRequestTimeout{600};
constexpr size_t kProblemsPerWorker = 8;
constexpr int64_t kMostWorkers = 6;
// A benchmark worker needs a core, and so do the default kernel's worker and the libraries' own threads.
constexpr int64_t kThreadsPerWorker = 3;
// Of the host's memory and of the GPU's: PyTorch itself, and the workspaces that cudnn.benchmark tries.
constexpr int64_t kBytesPerWorker = int64_t{6} << 30;
// Tensors this many times smaller than a worker's share of memory leave a search all the workspace that it wants.
constexpr double kWorkspaceRoom = 16;

// For a GPU that only PyTorch can reach. The flush is twice the largest cache of any so far.
constexpr devices::SamplingPolicy kForeignPolicy{
    .final_sample_us = 200, .least_final_samples = 7, .most_final_samples = 21, .final_us = 5'000};
constexpr int64_t kForeignFlushBytes = 512 << 20;
// Without it, PyTorch gives MIOpen channels-first copies of channels-last tensors.
constexpr const char* kSuggestNhwc = "PYTORCH_MIOPEN_SUGGEST_NHWC";

// Of PyTorch's own kernels, or with `plugin`, of that file's.
class PythonRunner final : public Runner {
 public:
  PythonRunner(const OpenContext& context, std::string plugin)
      : plugin_(std::move(plugin)),
        platform_(context.device.platform),
        index_(context.device.index),
        settings_(context.request.settings),
        messages_(context.messages) {
    const process::Python python(context.request.python);
    python.require({"torch"});
    // OpenMP counts the machine's cores, and not this runner's share of a container's.
    if (std::getenv("OMP_NUM_THREADS") == nullptr) omp_set_num_threads(std::max(1, host_threads() / context.devices));
    open_own_device();
    plugin_.empty() ? start_pools(python, benchmark_workers(context)) : start_plugin(python);
    describe();
    if (!plugin_.empty()) load_plugin(context.request);
    set_up_kernels();
    arena_.emplace(*context_.ops);
  }

  ~PythonRunner() override {
    for (const Pool& pool : pools_) pool.dismiss();
  }

  std::vector<Setup> setups() const override { return {setup_}; }
  size_t lookahead() const override { return pools_.back().size() > 1 ? kProblemsPerWorker * pools_.back().size() : 0; }
  void announce(const Problem& problem, const std::vector<std::string>& /*backends*/) override {
    announced_.push_back(problem);
  }

  std::vector<Result> run(const Problem& problem) override {
    Result failed = setup_.blank_result(settings_.cache);
    try {
      prepare_from(problem);
      const Layer layer(problem);
      std::vector<Result> results = try_layer(problem, layer);
      // A worker may have died of something else, so a kernel is blamed only if it kills a fresh one too.
      const auto crashed = [](const Result& result) { return result.status == Status::crashed; };
      return std::any_of(results.begin(), results.end(), crashed) ? try_layer(problem, layer) : results;
    } catch (const Refusal& refusal) {
      failed.status = Status::unsupported;
      failed.message = refusal.what();
    } catch (const check::OutOfMemory& error) {
      failed.status = Status::out_of_memory;
      failed.message = error.what();
    }
    return {failed};
  }

 private:
  void open_own_device() {
    if (platform_ == Platform::hip) return;
    try {
      device_ = devices::open_device({platform_ == Platform::cpu ? devices::Kind::cpu : devices::Kind::cuda, index_});
    } catch (const Error& error) {
      no_device_ = error.what();
      return;
    }
    roofline_ = devices::roofline_of(*device_);
  }

  int64_t benchmark_workers(const OpenContext& context) const {
    if (context.request.torch_workers) return *context.request.torch_workers;
    // Elsewhere a first call is quick, or keeps the GPU busy itself.
    if (platform_ != Platform::cuda || !device_) return 1;
    const int64_t memory = std::min(host_free_bytes() / context.devices, device_->ops().free_bytes());
    return std::clamp(std::min({host_threads() / context.devices / kThreadsPerWorker, memory / kBytesPerWorker / 2,
                                context.request.problems / context.devices / static_cast<int64_t>(kProblemsPerWorker)}),
                      int64_t{1}, kMostWorkers);
  }

  Record worker_arguments() const {
    Record arguments;
    arguments.add_text("kind", name(platform_));
    arguments.add("index", int64_t{index_});
    arguments.add("threads", int64_t{platform_ == Platform::cpu ? omp_get_max_threads() : 1});
    return arguments;
  }

  void start_plugin(const process::Python& python) {
    const process::Seconds timeout = settings_.timeout.value_or(kRequestTimeout);
    Record arguments = worker_arguments();
    arguments.add_text("plugin", plugin_);
    arguments.add("timeout", timeout.count());
    std::vector<Worker> workers;
    workers.emplace_back(worker_launch(python, arguments), host_.file(), timeout, plugin_);
    pools_.emplace_back("", std::move(workers));
  }

  void load_plugin(const Request& request) {
    Record opened;
    opened.add_text("op", "open");
    try {
      opened = pools_.front().first().ask(opened);
    } catch (const KernelFailure& failure) {
      throw Error("cannot load {}: {}", plugin_, failure.what());
    }
    file_.emplace(plugin_, opened.texts("defined"), request);
    setup_.backend = std::filesystem::path(plugin_).stem();
    setup_.library = opened.text("library");
    setup_.details["module"] = plugin_;
    add_variables(setup_, {"TRITON_"});
    if (opened.flag("interpreted").value_or(false))
      messages_.warn("Triton runs in its interpreter, so its times say nothing of a GPU's");
  }

  // PyTorch's plan cache ignores cudnn.benchmark, so one process cannot serve both settings.
  void start_pools(const process::Python& python, int64_t most) {
    const bool flag_changes_nothing = platform_ == Platform::cpu && settings_.kernel == "all" && !settings_.exhaustive;
    const bool has_benchmark = is_chosen(settings_, "benchmark") && !flag_changes_nothing;
    for (const std::string kernel : {"default", "benchmark"}) {
      const bool benchmark = kernel == "benchmark";
      if (!(benchmark ? has_benchmark : is_chosen(settings_, kernel))) continue;
      Record arguments = worker_arguments();
      arguments.add("benchmark", benchmark);
      const process::Launch launch = worker_launch(python, arguments);
      const int64_t count = benchmark || !has_benchmark ? most : (most + 1) / 2;
      std::vector<Worker> workers;
      workers.reserve(count);
      for (int64_t i = 0; i < count; ++i) {
        workers.emplace_back(launch, host_.file(), settings_.timeout.value_or(kRequestTimeout));
      }
      pools_.emplace_back(kernel, std::move(workers));
    }
    if (pools_.empty()) {
      throw Error("--kernel is {}, but the torch back end has only default and benchmark", in_quotes(settings_.kernel));
    }
  }

  void describe() {
    Record greeting;
    try {
      greeting = pools_.front().first().greeting();
      // All must have started before any is timed: an import keeps a core busy.
      for (Pool& pool : pools_) pool.wait_until_started();
    } catch (const KernelFailure& failure) {
      throw Error("PyTorch cannot run on {}: {}", name(platform_), failure.what());
    }
    setup_ = {"torch", device_ ? device_->name() : greeting.text("device"), greeting.text("library")};
    if (device_) setup_.details = device_->details();
    for (const char* key : {"commit", "cudnn", "miopen"}) {
      if (greeting.find(key) != nullptr) setup_.details[key] = greeting.text(key);
    }
    add_variables(setup_, {"TORCH_", "PYTORCH_", "CUDNN_", "NVIDIA_TF32_", "MIOPEN_", "DNNL_", "ONEDNN_", "OMP_",
                           "ATEN_", "MKL_", "CK_"});
    if (suggests_nhwc()) setup_.details[kSuggestNhwc] = "1";
  }

  process::Launch worker_launch(const process::Python& python, const Record& arguments) const {
    process::Launch launch = python.launch("torch_worker/serve.py", {to_json(arguments)});
    if (suggests_nhwc()) launch.environment.emplace_back(kSuggestNhwc, "1");
    return launch;
  }

  bool suggests_nhwc() const { return platform_ == Platform::hip && std::getenv(kSuggestNhwc) == nullptr; }

  bool can_share_gpu_memory() {
    std::string why = no_device_;
    if (device_) {
      try {
        if (worker_sees_our_memory()) return true;
        why = "it read another value there";
      } catch (const std::runtime_error& error) {
        why = error.what();
      }
    }
    messages_.warn("PyTorch's results are checked on the CPU, which is slower, since no GPU memory can be shared: " +
                   why);
    return false;
  }

  bool worker_sees_our_memory() {
    constexpr int64_t kBytes = 4 << 20;
    constexpr uint8_t kMark = 0xC5;
    const check::Memory memory = device_->ops().allocate(kBytes);
    device_->ops().upload(memory.get() + kBytes - 1, &kMark, 1);
    uint8_t written = 0;
    device_->ops().download(&written, memory.get() + kBytes - 1, 1);
    Record request;
    request.add_text("op", "peek");
    const char* block = describe_cuda_block(memory.get(), request);
    request.add("offset", int64_t{memory.get() + kBytes - 1 - block});
    return pools_.front().first().ask(request).integer("byte") == written;
  }

  // Once the problems that were prepared together have all run, the announced ones are next.
  void prepare_from(const Problem& problem) {
    const auto current = std::find(announced_.begin(), announced_.end(), problem);
    if (current != announced_.end()) announced_.erase(announced_.begin(), current + 1);
    if (lookahead() == 0 || std::count(prepared_.begin(), prepared_.end(), problem) > 0) return;
    prepared_ = {problem};
    prepared_.insert(prepared_.end(), announced_.begin(), announced_.end());
    const double share =
        static_cast<double>(arena_->ops().free_bytes()) / static_cast<double>(2 * pools_.back().size());
    std::vector<Problem> suitable;
    std::copy_if(prepared_.begin(), prepared_.end(), std::back_inserter(suitable),
                 [&](const Problem& next) { return Layer::can_state(next) && kWorkspaceRoom * bytes(next) < share; });
    Pool::prepare(pools_, suitable);
  }

  void set_up_kernels() {
    if (platform_ == Platform::cuda && can_share_gpu_memory()) {
      context_ = {&device_->ops(), describe_cuda_block};
    } else {
      context_ = {&host_, std::bind_front(&SharedHostOps::describe_block, &host_)};
    }
    context_.policy = device_ ? device_->policy() : kForeignPolicy;
    context_.may_capture = platform_ == Platform::cuda;
    // Each of a plug-in's samples takes a request of its own.
    if (file_ && context_.may_capture) context_.policy.most_final_samples = context_.policy.least_final_samples;
    if (settings_.cache == CacheMode::cold)
      context_.flush_bytes = roofline_.caches.empty() ? kForeignFlushBytes : 2 * roofline_.caches.back().bytes;
  }

  void run_races(const Layer& layer, std::span<const trial::Race> races) {
    trial::run_trial({*arena_, context_.policy, device_ ? &roofline_ : nullptr, settings_.verify, settings_.exhaustive},
                     layer.lowered(), races);
  }

  Result try_function(const Problem& problem, const Layer& layer) {
    const PluginFile::Function function = file_->function_for(problem, layer);
    Result result = setup_.blank_result(settings_.cache);
    result.kernel = function.name;
    result.is_default = true;
    FunctionKernel kernel(context_, layer, function, pools_.front().first(), result);
    run_races(layer, std::array{trial::Race{{.kernel = &kernel, .result = &result, .is_users = true}}});
    pools_.front().first().release();
    if (!result.may_be_best() || kernel.remarks().empty()) return result;
    result.message = kernel.remarks();
    messages_.warn(fmt::format("{} {}: {}", result.backend, result.kernel, kernel.remarks()));
    return result;
  }

  // Each setting has a race of its own, since the user wants both times in full.
  std::vector<Result> try_layer(const Problem& problem, const Layer& layer) {
    if (file_) return {try_function(problem, layer)};
    std::vector<Result> results(pools_.size(), setup_.blank_result(settings_.cache));
    std::deque<PythonKernel> kernels;
    std::vector<trial::Race> races;
    for (size_t i = 0; i < pools_.size(); ++i) {
      Result& result = results[i];
      result.kernel = pools_[i].kernel();
      result.is_default = result.kernel == "default";
      noting_failure(result, [&] {
        races.push_back({{&kernels.emplace_back(context_, layer, pools_[i].worker_for(problem), result), &result}});
      });
    }
    run_races(layer, races);
    for (PythonKernel& kernel : kernels) kernel.release();
    return results;
  }

  std::string plugin_;
  std::optional<PluginFile> file_;
  Platform platform_;
  int index_;
  Settings settings_;
  Messages& messages_;
  Setup setup_;
  std::unique_ptr<devices::Device> device_;  ///< Null for a GPU that only PyTorch can reach.
  std::string no_device_;
  devices::Roofline roofline_;
  SharedHostOps host_;
  KernelContext context_;
  std::optional<check::Arena> arena_;
  std::vector<Pool> pools_;
  std::deque<Problem> announced_;
  std::vector<Problem> prepared_;
};

}  // namespace

std::unique_ptr<Runner> open_torch(const OpenContext& context) { return std::make_unique<PythonRunner>(context, ""); }

std::unique_ptr<Runner> open_plugin(const OpenContext& context, const std::string& path) {
  file_hash(path);  // Says why it cannot be read, before PyTorch takes seconds to start.
  if (const std::string stem = std::filesystem::path(path).stem(); find_backend(stem) != nullptr)
    throw Error("{} would have the name of convrig's own back end {}; rename the file", path, in_quotes(stem));
  return std::make_unique<PythonRunner>(context, path);
}

std::string locate_torch(const Request& request) {
  const process::Python python(request.python);
  python.require({"torch"});
  return "the PyTorch of " + python.interpreter();
}

}  // namespace convrig::runners::python
