#include "harness/runners/python/trial.h"

#include <omp.h>

#include "harness/check/checker.h"
#include "harness/timing/race.h"

namespace convrig::runners::python {
namespace {

class LayerTrial {
 public:
  LayerTrial(const TrialContext& context, const Problem& problem, const Layer& layer, std::span<Pool> pools)
      : context_(context),
        layer_(layer),
        buffers_(context.arena, layer.lowered(), context.settings.verify),
        kernels_(pools.size()) {
    for (size_t i = 0; i < pools.size(); ++i) enter(kernels_[i], pools[i], problem);
  }

  std::vector<Result> run() {
    check::admit(buffers_, candidates_);
    if (context_.settings.verify) {
      check::verify(buffers_, candidates_, context_.settings.exhaustive);
    } else {
      check::run_unchecked(buffers_, candidates_);
    }
    std::vector<Result> results;
    for (Kernel& kernel : kernels_) {
      if (kernel.result.status == Status::ok) time(kernel);
      release(kernel);
      results.push_back(kernel.result);
    }
    return results;
  }

 private:
  struct Kernel {
    Worker* worker = nullptr;
    check::Kernel kernel;
    Result result;
  };

  template <typename Work>
  static void noting_failure(Kernel& kernel, const Work& work) {
    try {
      work();
    } catch (const check::KernelFailure& failure) {
      kernel.result.status = failure.status;
      kernel.result.message = failure.what();
    }
  }

  void enter(Kernel& kernel, Pool& pool, const Problem& problem) {
    kernel.result = context_.blank;
    kernel.result.kernel = pool.kernel();
    kernel.result.is_default = pool.kernel() == "default";
    noting_failure(kernel, [&] { kernel.worker = &pool.worker_for(problem); });
    kernel.kernel.launch = [this, &kernel](const Operands&, std::span<void* const>) {
      kernel.result.ran_as = kernel.worker->ask(request("run")).text("ran_as");
    };
    candidates_.push_back({&kernel.kernel, &kernel.result});
  }

  // Waits for what the checker has queued, since the worker has a queue of its own. The checker's idle threads would
  // spin on the cores that the worker is about to need.
  Record request(std::string_view op) const {
    const void* data = buffers_.operands()[kX].data;
    char byte = 0;
    buffers_.ops().download(&byte, data, 1);
    omp_pause_resource_all(omp_pause_hard);
    Record request = layer_.request(op);
    layer_.add_offsets(request, buffers_.operands(), context_.describe_block(data, request));
    return request;
  }

  Timing take_samples(const Kernel& kernel) const {
    Record timed = request("time");
    timed.add("sample_us", context_.policy.final_sample_us);
    timed.add("total_us", context_.policy.final_us);
    timed.add("least_samples", int64_t{context_.policy.least_final_samples});
    timed.add("most_samples", int64_t{context_.policy.most_final_samples});
    timed.add("flush_bytes", context_.flush_bytes);
    const Record::Integers picoseconds = kernel.worker->ask(timed).integers("picoseconds").value();
    std::vector<double> samples_us(picoseconds.begin(), picoseconds.end());
    for (double& sample : samples_us) sample /= 1e6;
    return timing::summarise(samples_us);
  }

  // The worker leaves the result of its last timed call in the output, so timing is one more check.
  void time(Kernel& kernel) {
    // The first run is on real values. An imprecise kernel then runs on sparse ones too, whose time says nothing.
    const auto run = [&] {
      const Timing timing = take_samples(kernel);
      if (!kernel.result.timing) kernel.result.timing = timing;
    };
    if (context_.settings.verify && kernel.result.verdict != Verdict::wrong) {
      check::verify_again(buffers_, {&kernel.kernel, &kernel.result}, run);
    } else {
      noting_failure(kernel, run);
    }
  }

  // The arena may free its block before the next problem, and no worker may have it open then.
  static void release(const Kernel& kernel) {
    if (kernel.worker == nullptr || !kernel.worker->is_running()) return;
    Record request;
    request.add_text("op", "release");
    try {
      kernel.worker->ask(request);
    } catch (const check::KernelFailure&) {  // NOLINT(bugprone-empty-catch): the results are in, and it will restart.
    }
  }

  const TrialContext& context_;
  const Layer& layer_;
  check::TestBuffers buffers_;
  std::vector<Kernel> kernels_;
  std::vector<check::Candidate> candidates_;
};

}  // namespace

std::vector<Result> try_layer(const TrialContext& context, const Problem& problem, const Layer& layer,
                              std::span<Pool> pools) {
  return LayerTrial(context, problem, layer, pools).run();
}

}  // namespace convrig::runners::python
