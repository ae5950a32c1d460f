#include "models/worker/workers.h"

#include "core/setup.h"
#include "support/host.h"
#include "support/paths.h"
#include "support/process/interrupt.h"

namespace convrig::models {
namespace {

constexpr const char* kWorkerFile = "models/worker.py";

// A new chip's variables are likely to start with its name. Which card a task was given does not matter.
std::string variables_checksum(const std::string& device, const std::string& compiler_checksum) {
  const std::string own = to_upper(split(device, ':').front()) + '_';
  Setup setup;
  add_variables(setup, {own, "TORCH", "PYTORCH_", "ATEN_", "TRITON_", "FLAGS_", "DNNL_", "ONEDNN_", "MKL_", "OMP_",
                        "CUDNN_", "CUBLAS_", "NVIDIA_TF32_", "MIOPEN_", "CK_"});
  std::string text = device == "cpu" ? std::to_string(host_threads()) : "";
  for (const auto& [key, value] : setup.details) {
    if (!contains(key, "VISIBLE") && !key.ends_with("_CACHE_DIR")) text += fmt::format("\n{}={}", key, value);
  }
  return checksum_of(text + compiler_checksum).text();
}

std::string last_line_of(std::string_view text) { return std::string(split(trim(text), '\n').back()); }

std::unique_ptr<process::Process> spawn(process::Launch launch, const JobDescriptors& descriptors) {
  const process::Descriptor nothing = process::open_null();
  launch.descriptors = {{0, nothing.number()},
                        {1, descriptors.printed},
                        {2, descriptors.printed},
                        {process::kChannelDescriptor, descriptors.lines},
                        {4, descriptors.data}};
  return std::make_unique<process::Child>(launch);
}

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
  return spawn(launch_as("job"), descriptors);
}

Job Workers::start(std::string_view task, Framework framework, const RunSettings& settings, Record request) {
  request.add_text("task", task);
  request.add_text("device", settings.device);
  request.add_text("compiler", settings.compiler);
  request.add("compiler_is_given", settings.compiler == given_compiler_);
  request.add_text("config", settings.config);
  request.add_text("op_lib", settings.op_lib);
  request.add("warmup", settings.warmup);
  request.add("trials", settings.trials);
  request.add("seed", int64_t{settings.seed});
  Job job([&](const JobDescriptors& descriptors) { return start_process(framework, settings.device, descriptors); });
  job.ask(request, task == "check" || task == "find" ? kImportTime : timeout());
  return job;
}

Job Workers::start(std::string_view task, const Sample& sample, const RunSettings& settings, Record request) {
  request.add_text("framework", name(sample.framework));
  request.add_text("kind", name(sample.path.kind));
  request.add_text("file", code_file(sample.path).string());
  request.add_text("normals", module_path("normals"));
  return start(task, sample.framework, settings, std::move(request));
}

void Workers::require_model(const Sample& named) {
  if (const std::vector<std::string> lacking = python_.missing({"torch", "numpy"}); !lacking.empty())
    throw Refusal("{}", process::describe_lack(python_.interpreter(), lacking));
  start("find", named, {.device = "cpu", .compiler = "nope"}).next();
}

Job& Workers::reader() {
  if (reader_) return *reader_;
  return reader_.emplace([&](const JobDescriptors& given) { return spawn(python_.launch("models/reader.py"), given); });
}

Outputs Workers::read_outputs(Framework framework, std::string_view saved) {
  Record request;
  request.add_text("framework", name(framework));
  request.add("bytes", int64_t{std::ssize(saved)});
  Outputs outputs;
  try {
    Job& job = reader();
    job.ask(request, kImportTime);
    job.send(saved);
    while (const std::optional<Record> output = job.next()) {
      outputs.push_back({.element = parse_named<ScalarType>(output->text("dtype"), "dtype"),
                         .shape = output->integers("shape").value_or(Shape()),
                         .bytes = job.receive(output->integer("bytes").value_or(0)),
                         .python_type = output->text("python_type")});
    }
  } catch (const JobFailure&) {
    reader_.reset();  // The next file gets a new one.
    throw;
  }
  return outputs;
}

const Environment& Workers::environment(Framework framework, const RunSettings& settings) {
  const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", name(framework), settings.device, settings.compiler,
                                      settings.config, settings.op_lib);
  if (const auto known = environments_.find(key); known != environments_.end()) return known->second;
  python_.require({std::string(name(framework)), "numpy"});
  reader();  // It starts up while the framework is imported.
  try {
    Job job = start("check", framework, settings, {});
    const Record found = job.next().value();
    return environments_[key] = {.hardware = found.text("hardware"),
                                 .version = found.text("version"),
                                 .packages = checksum_of(found.text("packages")).text(),
                                 .variables = variables_checksum(settings.device, found.text("compiler_checksum")),
                                 .tf32 = found.flag("tf32").value_or(false)};
  } catch (const JobFailure& failure) {
    if (failure.status == Status::error) throw Error("{}", failure.what());
    throw Error("{} could not be started on {}: {}; it last printed {}{}", name(framework), settings.device,
                failure.what(), in_quotes(last_line_of(failure.details)),
                options_.spawn ? "" : ". If its runtime cannot be forked, give --spawn");
  }
}

}  // namespace convrig::models
