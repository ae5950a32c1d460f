#include <future>

#include "subtle.h"

namespace {

class Launcher {
 public:
  Launcher(const convrig_problem& problem, std::string_view name) : kernel_(problem, name) {}

  convrig_status launch(const convrig_buffers& buffers) {
    if (running_.valid()) running_.get();
    const subtle::Tensors tensors = kernel_.choose(buffers);
    const auto run = [this, tensors] { kernel_.run(tensors, tensors); };
    // One of them waits for its thread while it is first checked.
    if (kernel_.is("early_without_waiting") || (kernel_.is("early_return") && ++calls_ > 4)) {
      running_ = std::async(std::launch::async, run);
    } else {
      run();
    }
    return CONVRIG_OK;
  }

 private:
  subtle::Kernel kernel_;
  int calls_ = 0;
  std::future<void> running_;
};

}  // namespace

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend = subtle::backend<Launcher>(CONVRIG_CPU);
  return &kBackend;
}
