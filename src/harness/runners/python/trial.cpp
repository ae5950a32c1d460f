#include "harness/runners/python/trial.h"

#include <omp.h>

#include "harness/check/checker.h"
#include "harness/timing/race.h"

namespace convrig::runners::python {
namespace {

class LayerTrial {
 public:
  LayerTrial(const Bench& bench, const Problem& problem, const Layer& layer, std::span<Pool> pools)
      : bench_(bench),
        layer_(layer),
        stage_(bench.arena, layer.lowered(), bench.settings.verify),
        kernels_(pools.size()) {
    for (size_t i = 0; i < pools.size(); ++i) enter(kernels_[i], pools[i], problem);
  }

  std::vector<Result> run() {
    check::admit(stage_, entrants_);
    if (bench_.settings.verify) {
      check::verify(stage_, entrants_, bench_.settings.exhaustive);
    } else {
      check::run_unchecked(stage_, entrants_);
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
    check::Subject subject;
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
    kernel.result = bench_.blank;
    kernel.result.kernel = pool.kernel();
    kernel.result.is_default = pool.kernel() == "default";
    noting_failure(kernel, [&] { kernel.worker = &pool.worker_for(problem); });
    kernel.subject.launch = [this, &kernel](const Operands&, std::span<void* const>) {
      kernel.result.ran_as = kernel.worker->ask(request("run")).text("ran_as");
    };
    entrants_.push_back({&kernel.subject, &kernel.result});
  }

  // Waits for what the checker has queued, since the worker has a queue of its own. The checker's idle threads would
  // spin on the cores that the worker is about to need.
  Record request(std::string_view op) const {
    const void* data = stage_.operands()[kX].data;
    char byte = 0;
    stage_.executor().download(&byte, data, 1);
    omp_pause_resource_all(omp_pause_hard);
    Record request = layer_.request(op);
    layer_.add_offsets(request, stage_.operands(), bench_.describe_block(data, request));
    return request;
  }

  Timing take_samples(const Kernel& kernel) const {
    Record timed = request("time");
    timed.add("sample_us", bench_.pace.final_sample_us);
    timed.add("total_us", bench_.pace.final_us);
    timed.add("least_samples", int64_t{bench_.pace.least_final_samples});
    timed.add("most_samples", int64_t{bench_.pace.most_final_samples});
    timed.add("flush_bytes", bench_.flush_bytes);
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
    if (bench_.settings.verify && kernel.result.verdict != Verdict::wrong) {
      check::verify_again(stage_, {&kernel.subject, &kernel.result}, run);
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

  const Bench& bench_;
  const Layer& layer_;
  check::Stage stage_;
  std::vector<Kernel> kernels_;
  std::vector<check::Entrant> entrants_;
};

}  // namespace

std::vector<Result> try_layer(const Bench& bench, const Problem& problem, const Layer& layer, std::span<Pool> pools) {
  return LayerTrial(bench, problem, layer, pools).run();
}

}  // namespace convrig::runners::python
