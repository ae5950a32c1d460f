// The tensors go to the host and back, all in the order of a stream.

#include <cuda_runtime_api.h>

#include <memory>

#include "subtle.h"

namespace {

class Launcher {
 public:
  Launcher(const convrig_problem& problem, std::string_view name) : kernel_(problem, name) {
    for (size_t i = 0; i < on_host_.size(); ++i) cudaMallocHost(&on_host_[i], kernel_.bytes()[i]);
    cudaStreamCreateWithFlags(&own_stream_, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&fork_, cudaEventDisableTiming);
  }
  Launcher(const Launcher&) = delete;
  ~Launcher() {
    cudaDeviceSynchronize();
    for (void* memory : on_host_) cudaFreeHost(memory);
    cudaStreamDestroy(own_stream_);
    cudaEventDestroy(fork_);
  }

  convrig_status launch(const convrig_buffers& buffers) {
    auto* stream = static_cast<cudaStream_t>(buffers.stream);
    if (kernel_.is("early_return")) {
      cudaEventRecord(fork_, stream);
      cudaStreamWaitEvent(own_stream_, fork_);
    }
    if (kernel_.is("early_return") || kernel_.is("early_without_waiting")) stream = own_stream_;
    const subtle::Tensors given = kernel_.choose(buffers);
    const std::array on_device{given.a, given.b, given.result};
    for (size_t i = 0; i < on_host_.size(); ++i)
      cudaMemcpyAsync(on_host_[i], on_device[i], kernel_.bytes()[i], cudaMemcpyDeviceToHost, stream);
    cudaLaunchHostFunc(stream, run, new Call{this, given});
    cudaMemcpyAsync(given.result, on_host_[2], kernel_.bytes()[2], cudaMemcpyHostToDevice, stream);
    return cudaGetLastError() == cudaSuccess ? CONVRIG_OK : CONVRIG_ERROR;
  }

 private:
  struct Call {
    Launcher* launcher;
    subtle::Tensors given;
  };

  static void run(void* data) {
    const std::unique_ptr<Call> call(static_cast<Call*>(data));
    const auto& [a, b, result] = call->launcher->on_host_;
    call->launcher->kernel_.run({a, b, result}, call->given);
  }

  subtle::Kernel kernel_;
  std::array<void*, 3> on_host_{};
  cudaStream_t own_stream_ = nullptr;
  cudaEvent_t fork_ = nullptr;
};

}  // namespace

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend = subtle::backend<Launcher>(CONVRIG_CUDA);
  return &kBackend;
}
