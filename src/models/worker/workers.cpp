#include "models/worker/workers.h"

#include "core/setup.h"
#include "support/host.h"
#include "support/process/interrupt.h"

namespace convrig::models {
namespace {

constexpr const char* kWorkerFile = "models/worker.py";

// A new chip's variables are likely to start with its name. Which card a task was given does not matter.
std::string variables_checksum(const std::string& device) {
  const std::string own = to_upper(split(device, ':').front()) + '_';
  Setup setup;
  add_variables(setup, {own, "TORCH", "PYTORCH_", "ATEN_", "TRITON_", "FLAGS_", "DNNL_", "ONEDNN_", "MKL_", "OMP_",
                        "CUDNN_", "CUBLAS_", "NVIDIA_TF32_", "MIOPEN_", "CK_"});
  std::string text = device == "cpu" ? std::to_string(host_threads()) : "";
  for (const auto& [key, value] : setup.details) {
    if (!contains(key, "VISIBLE") && !key.ends_with("_CACHE_DIR")) text += fmt::format("\n{}={}", key, value);
  }
  return checksum_of(text).text();
}

std::string last_line_of(std::string_view text) { return std::string(split(trim(text), '\n').back()); }

}  // namespace

std::unique_ptr<process::Process> Workers::start_process(Framework framework, const std::string& device,
                                                         const JobDescriptors& descriptors) {
  const auto launch_as = [&](const char* role) {
    return python_.launch(kWorkerFile, {role, std::string(name(framework)), device});
  };
  // Paddle opens its devices as it is imported, and a fork cannot use them.
  const bool forks = !options_.spawn && (framework == Framework::torch || device == "cpu");
  if (forks && !servers_.contains(framework)) servers_[framework] = std::make_unique<ForkServer>(launch_as("server"));
  for (std::unique_ptr<ForkServer>& server = servers_[framework]; server;) {
    if (std::unique_ptr<process::Process> fork = server->fork(descriptors)) return fork;
    if (process::interrupted() != 0) throw process::Interrupted();
    server = server->has_forked() ? std::make_unique<ForkServer>(launch_as("server")) : nullptr;
  }
  const process::Descriptor nothing = process::open_null();
  process::Launch launch = launch_as("job");
  launch.descriptors = {{0, nothing.number()},
                        {1, descriptors.printed},
                        {2, descriptors.printed},
                        {process::kChannelDescriptor, descriptors.lines},
                        {4, descriptors.data}};
  return std::make_unique<process::Child>(launch);
}

Job Workers::start(std::string_view task, Framework framework, const RunSettings& settings, Record request) {
  request.add_text("task", task);
  request.add_text("device", settings.device);
  request.add_text("compiler", settings.compiler);
  request.add_text("config", settings.config);
  request.add_text("op_lib", settings.op_lib);
  request.add("warmup", settings.warmup);
  request.add("trials", settings.trials);
  request.add("seed", int64_t{settings.seed});
  const auto start_job = [&](const JobDescriptors& descriptors) {
    return start_process(framework, settings.device, descriptors);
  };
  return {start_job, request, task == "check" ? kImportTime : process::Seconds(options_.timeout_seconds)};
}

Job Workers::start(std::string_view task, const Sample& sample, const RunSettings& settings,
                   const std::vector<InputPlan>& plans, Record request) {
  Record::Texts names, dtypes, shapes, signals;
  for (const InputPlan& plan : plans) {
    names.push_back(plan.name);
    dtypes.emplace_back(name(plan.element));
    shapes.push_back(describe(plan.shape));
    if (plan.is_signal) signals.push_back(plan.name);
  }
  request.add("names", std::move(names));
  request.add("dtypes", std::move(dtypes));
  request.add("shapes", std::move(shapes));
  request.add("signals", std::move(signals));
  request.add_text("file", (sample.path.shown / "model.py").string());
  return start(task, sample.framework, settings, std::move(request));
}

const Environment& Workers::environment(Framework framework, const RunSettings& settings) {
  const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", name(framework), settings.device, settings.compiler,
                                      settings.config, settings.op_lib);
  if (const auto known = environments_.find(key); known != environments_.end()) return known->second;
  python_.require({std::string(name(framework)), "numpy"});
  try {
    Job job = start("check", framework, settings, {});
    const Record found = job.next().value();
    return environments_[key] = {.hardware = found.text("hardware"),
                                 .version = found.text("version"),
                                 .packages = checksum_of(found.text("packages")).text(),
                                 .variables = variables_checksum(settings.device),
                                 .tf32 = found.flag("tf32").value_or(false)};
  } catch (const JobFailure& failure) {
    if (failure.status == Status::error) throw Error("{}", failure.what());
    throw Error("{} could not be started on {}: {}; it last printed {}{}", name(framework), settings.device,
                failure.what(), in_quotes(last_line_of(failure.details)),
                options_.spawn ? "" : ". If its runtime cannot be forked, give --spawn");
  }
}

}  // namespace convrig::models
