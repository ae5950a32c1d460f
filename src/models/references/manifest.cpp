#include "models/references/manifest.h"

#include "support/record.h"

namespace convrig::models {
namespace {

constexpr int64_t kManifestVersion = 1;

// Calls `visit` with the key and the member of each field that is text.
template <typename SomeManifest, typename Visit>
void visit_manifest_texts(SomeManifest& manifest, Visit visit) {
  visit("sample", manifest.key);
  visit("path", manifest.path);
  visit("device", manifest.settings.device);
  visit("compiler", manifest.settings.compiler);
  visit("config", manifest.settings.config);
  visit("op_lib", manifest.settings.op_lib);
  visit("hardware", manifest.environment.hardware);
  visit("framework_version", manifest.environment.version);
  visit("packages_checksum", manifest.environment.packages);
  visit("variables_checksum", manifest.environment.variables);

  visit("sample_checksum", manifest.sample);
  visit("random_states_checksum", manifest.random_states);
  visit("inputs_checksum", manifest.inputs);
  visit("log_checksum", manifest.log);
  visit("outputs_checksum", manifest.outputs);
  visit("layers_checksum", manifest.layers);
  visit("scaled_checksum", manifest.scaled);
}

}  // namespace

std::string manifest_text(const Manifest& manifest) {
  Record record;
  record.add("manifest_version", kManifestVersion);
  record.add_text("convrig", CONVRIG_VERSION);
  record.add_text("state", name(manifest.state));
  record.add("seed", int64_t{manifest.settings.seed});
  record.add("warmup", manifest.settings.warmup);
  record.add("trials", manifest.settings.trials);
  record.add("random", manifest.traits.is_random);
  if (manifest.traits.blind_from) record.add("blind_from", int64_t{*manifest.traits.blind_from});
  visit_manifest_texts(manifest,
                       [&](std::string_view key, const std::string& text) { record.add_unless_empty(key, text); });
  return to_json(record) + '\n';
}

Manifest manifest_from_text(std::string_view text) {
  const Record record = record_from_json(text);
  if (const int64_t version = record.integer("manifest_version").value_or(0); version != kManifestVersion) {
    throw Refusal("it is of version {}, and this convrig reads version {}", version, kManifestVersion);
  }
  Manifest manifest{.state = parse_named<ReferenceState>(record.text("state"), "state")};
  manifest.settings.seed = static_cast<uint32_t>(record.integer("seed").value_or(0));
  manifest.settings.warmup = record.integer("warmup").value_or(0);
  manifest.settings.trials = record.integer("trials").value_or(1);
  manifest.traits.is_random = record.flag("random").value_or(false);
  if (const auto t = record.integer("blind_from")) manifest.traits.blind_from = static_cast<int>(*t);
  visit_manifest_texts(manifest, [&](std::string_view key, std::string& member) { member = record.text(key); });
  return manifest;
}

}  // namespace convrig::models
