#include "harness/runners/python/plugin_kernel.h"

#include "support/text.h"

namespace convrig::runners::python {

FunctionKernel::FunctionKernel(KernelContext& context, const Layer& layer, PluginFile::Function function,
                               Worker& worker, Result& result)
    : context_(context), layer_(layer), function_(std::move(function)), worker_(worker), result_(result) {
  launcher_.launch = [this](const Operands& operands, std::span<void* const>) { launcher_.launch_burst(operands, 1); };
  launcher_.launch_burst = [this](const Operands& operands, int calls) {
    const Record reply = ask(request_for("run", calls), operands);
    latest_us_ = reply.real("call_us").value_or(0);
    // The result is then that of a library on a GPU, whose choice of engine we cannot see.
    if (reply.flag("has_licence").value_or(false)) launcher_.loose_nans = launcher_.narrow_range = true;
  };
  launcher_.launch_while_same = [this](const Operands& operands, int most) {
    return static_cast<int>(ask(request_for("run_while_same", most), operands).integer("calls").value());
  };
  launcher_.latest_us = [this] { return latest_us_; };
}

timing::Sample FunctionKernel::sample(const check::TestBuffers& buffers, timing::SamplingPhase /*phase*/) {
  if (context_.may_capture && !is_captured_) try_capture(buffers.operands());
  return take_sample(buffers.operands());
}

std::string FunctionKernel::remarks() const {
  if (changed_.empty()) return library_use_;
  return fmt::format("{}{}its changes to these were undone: {}", library_use_, library_use_.empty() ? "" : "; ",
                     changed_);
}

Record FunctionKernel::request_for(std::string_view op, int calls) const {
  Record request = layer_.request(op);
  request.add_text("function", function_.name);
  request.add_unless_empty("problem_file", function_.problem_file);
  request.add("calls", int64_t{calls});
  return request;
}

Record FunctionKernel::ask(Record request, const Operands& operands) {
  Record reply = context_.ask_about(worker_, layer_, std::move(request), operands);
  for (const auto& [key, kept] :
       {std::pair("ran_as", &result_.ran_as), std::pair("note", &library_use_), std::pair("changed", &changed_)}) {
    if (std::string text = reply.text(key); !text.empty()) *kept = std::move(text);
  }
  return reply;
}

timing::Sample FunctionKernel::take_sample(const Operands& operands) {
  const Record reply = ask(request_for("sample", calls_), operands);
  return {context_.times_in(reply, calls_, worker_).at(0), reply.flag("disturbed").value_or(false)};
}

// A graph leaves the same gaps between kernels as a C plug-in's does. A capture that fails can leave PyTorch, and the
// plug-in's own state, in any condition.
void FunctionKernel::try_capture(const Operands& operands) {
  const double estimate_us = take_sample(operands).time_us;
  calls_ = context_.calls_per_sample(estimate_us);
  Record request = request_for("capture", calls_);
  request.add("warms_up", context_.warms_up(estimate_us));
  try {
    ask(std::move(request), operands);
    is_captured_ = true;
  } catch (const KernelFailure& failure) {
    if (failure.status == Status::ok || failure.status == Status::timeout) throw;
    worker_.discard();
    context_.may_capture = false;
    calls_ = 1;
  }
}

}  // namespace convrig::runners::python
