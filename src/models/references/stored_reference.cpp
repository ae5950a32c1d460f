#include "models/references/stored_reference.h"

#include "models/logs/log_reader.h"
#include "support/output_file.h"

namespace convrig::models {
namespace {

// Text may have crossed a system that changes line endings.
std::string text_checksum(std::string text) {
  std::erase(text, '\r');
  return checksum_of(text).text();
}

template <typename Parse>
auto parsed_from(const fs::path& file, const Parse& parse) {
  try {
    return parse();
  } catch (const Refusal& refusal) {
    throw Refusal("cannot use {}: {}", file.string(), refusal.what());
  }
}

void require_checksum(const fs::path& file, const std::string& found, const std::string& expected) {
  if (found == expected) return;
  throw Refusal(
      "{} is not the file that its manifest describes; make the reference again, or delete the manifest if "
      "GraphNet has replaced it",
      file.string());
}

Manifest fitting_manifest(const ReferenceFiles& files, const Sample& sample) {
  const std::string text = read_text_file(files.manifest);
  Manifest manifest = parsed_from(files.manifest, [&] { return manifest_from_text(text); });
  if (manifest.state == ReferenceState::writing) throw Refusal("its reference is half-written; make it again");
  if (manifest.sample != sample.content.text()) {
    throw Refusal("its reference is stale: {} has changed since; make it again",
                  sample.path.kind == ModelKind::sample ? "model.py or a meta file" : "the file");
  }
  return manifest;
}

RunSettings settings_in(const ReferenceLog& log) {
  const auto number = [&](const char* key, int64_t least, int64_t most) {
    const int64_t value = parse_integer(log.setting(key), key);
    if (value < least || value > most) throw Refusal("{} is {}, which is out of range", key, value);
    return value;
  };
  const std::string op_lib = log.setting("op_lib");
  return {.device = log.setting("device"),
          .compiler = log.setting("compiler"),
          .op_lib = op_lib == "flaggems" ? op_lib : "default",
          .warmup = number("warmup", 0, INT32_MAX),
          .trials = number("trials", 1, INT32_MAX),
          .seed = static_cast<uint32_t>(number("seed", 0, UINT32_MAX))};
}

}  // namespace

StoredReference read_reference(const ReferenceFiles& files, const Sample& sample, Workers& workers) {
  StoredReference reference;
  if (is_file(files.manifest)) reference.manifest = fitting_manifest(files, sample);
  const std::optional<Manifest>& manifest = reference.manifest;

  reference.log = read_text_file(files.log);
  if (manifest) require_checksum(files.log, text_checksum(reference.log), manifest->log);
  const ReferenceLog log = parsed_from(files.log, [&] { return parse_reference_log(reference.log); });
  // GraphNet leaves an earlier run's outputs beside the log of one that failed.
  if (log.succeeded == false) throw Refusal("its reference run failed: {}", log.failure);
  if (!log.succeeded || !log.performance.e2e)
    throw Refusal("{} is cut short; make the reference again", files.log.string());
  reference.performance = log.performance;
  reference.settings = manifest ? manifest->settings : parsed_from(files.log, [&] { return settings_in(log); });
  reference.environment = {.hardware = log.setting("hardware"), .version = log.setting("compile_framework_version")};
  reference.identity.add(reference.log);

  const std::string saved = read_file(files.outputs);
  const std::string saved_checksum = checksum_of(saved).text();
  if (manifest) require_checksum(files.outputs, saved_checksum, manifest->outputs);
  reference.outputs = parsed_from(files.outputs, [&] { return workers.read_outputs(sample.framework, saved); });
  reference.identity.add(saved_checksum);

  const auto read_part = [&](const fs::path& file, const std::string& checksum, const auto& parse) {
    const std::string text = read_text_file(file);
    require_checksum(file, text_checksum(text), checksum);
    reference.identity.add(checksum);
    return parsed_from(file, [&] { return parse(text); });
  };
  if (manifest && !manifest->layers.empty())
    reference.layers = read_part(files.layers, manifest->layers, layers_from_text);
  if (manifest && !manifest->scaled.empty())
    reference.scaled = read_part(files.scaled, manifest->scaled, scaled_from_text);
  return reference;
}

void write_reference(const ReferenceFiles& files, Manifest manifest, const ReferenceContent& content) {
  const auto write_or_remove = [](const fs::path& file, const std::string& bytes) {
    if (!bytes.empty()) return write_output(file, bytes);
    std::error_code failure;
    if (fs::remove(file, failure); failure) throw Error("cannot remove {}: {}", file.string(), failure.message());
  };
  manifest.state = ReferenceState::writing;
  write_output(files.manifest, manifest_text(manifest));
  // The log goes first and comes last, since GraphNet's target takes a log as the sign of a reference.
  write_or_remove(files.log, "");
  write_or_remove(files.outputs, content.outputs);
  write_or_remove(files.layers, content.layers);
  write_or_remove(files.scaled, content.scaled);
  write_output(files.log, content.log);

  manifest.state = content.outputs.empty() ? ReferenceState::failed : ReferenceState::complete;
  manifest.log = text_checksum(content.log);
  if (!content.outputs.empty()) manifest.outputs = checksum_of(content.outputs).text();
  if (!content.layers.empty()) manifest.layers = text_checksum(content.layers);
  if (!content.scaled.empty()) manifest.scaled = text_checksum(content.scaled);
  write_output(files.manifest, manifest_text(manifest));
}

}  // namespace convrig::models
