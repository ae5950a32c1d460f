#include "harness/runners/plugin/protocol.h"

namespace convrig::runners::plugin {

Record message_of_type(std::string_view type) {
  Record message;
  message.add_text("type", type);
  return message;
}

Record to_message(const WorkerSettings& settings) {
  Record message = message_of_type("settings");
  message.add("cuda", settings.device.kind == devices::Kind::cuda);
  message.add("index", int64_t{settings.device.index});
  Record::Texts files;
  for (const auto& [path, library] : settings.plugins) files.insert(files.end(), {path, library});
  message.add("plugins", files);
  message.add_text("kernel", settings.run.kernel);
  message.add("verify", settings.run.verify);
  message.add("exhaustive", settings.run.exhaustive);
  message.add("tuning", settings.run.tuning);
  message.add_text("cache", name(settings.run.cache));
  return message;
}

WorkerSettings settings_from(const Record& message) {
  const Record::Texts files = message.texts("plugins");
  std::vector<PluginFile> plugins;
  for (size_t i = 0; i + 1 < files.size(); i += 2) plugins.push_back({files[i], files[i + 1]});
  return {{message.flag("cuda").value() ? devices::Kind::cuda : devices::Kind::cpu,
           static_cast<int>(message.integer("index").value())},
          plugins,
          {message.text("kernel"), message.flag("verify").value(), message.flag("exhaustive").value(),
           parse_named<CacheMode>(message.text("cache"), "cache"), std::nullopt, message.flag("tuning").value()}};
}

Record to_message(const Job& job) {
  Record message = to_record(job.problem);
  message.add_text("type", "prepare");
  message.add("id", job.id);
  message.add("backends", job.backends);
  Record::Texts blamed;
  for (const Result& result : job.blamed) blamed.push_back(to_json(to_record(result)));
  message.add("blamed", blamed);
  if (job.only_kernel) message.add("only_kernel", Record::Texts{*job.only_kernel});
  return message;
}

Job job_from(const Record& message) {
  Job job{message.integer("id").value(), problem_from_record(message), message.texts("backends")};
  for (const std::string& json : message.texts("blamed"))
    job.blamed.push_back(result_from_record(record_from_json(json)));
  if (const auto only = message.texts("only_kernel"); !only.empty()) job.only_kernel = only[0];
  return job;
}

Record to_message(const Setup& setup) {
  Record message = message_of_type("setup");
  message.add_text("backend", setup.backend);
  message.add_text("device", setup.device);
  message.add_text("library", setup.library);
  Record::Texts details;
  for (const auto& [key, value] : setup.details) details.insert(details.end(), {key, value});
  message.add("details", details);
  return message;
}

Setup setup_from(const Record& message) {
  Setup setup{message.text("backend"), message.text("device"), message.text("library")};
  const Record::Texts details = message.texts("details");
  for (size_t i = 0; i + 1 < details.size(); i += 2) setup.details[details[i]] = details[i + 1];
  return setup;
}

}  // namespace convrig::runners::plugin
