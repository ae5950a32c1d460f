#include "models/references/names.h"

#include <algorithm>

#include "models/logs/log_reader.h"
#include "models/references/manifest.h"

namespace convrig::models {
namespace {

// Leaves room for a suffix, an extension and that of a temporary file within the usual 255 bytes.
constexpr size_t kLongestName = 200;
constexpr std::string_view kManifestExtension = ".manifest.json";
constexpr std::string_view kPaddleRoot = "paddle_samples/";

std::string flattened(std::string path) {
  std::replace(path.begin(), path.end(), '/', '_');
  return path;
}

std::string plain_name(const SamplePath& sample) {
  if (sample.kind == ModelKind::named) return replaced(sample.key, ":", "_");
  return flattened(sample.key.substr(sample.key.starts_with(kPaddleRoot) ? kPaddleRoot.size() : 0));
}

// Outside samples/ and paddle_samples/ a key is only a folder's name, so there the content tells samples apart.
std::string suffixed_name(const Sample& sample) {
  const Checksum mark = sample.path.root.empty() ? sample.content : checksum_of(sample.path.key);
  return fmt::format("{}-{:08x}", plain_name(sample.path).substr(0, kLongestName), mark.crc());
}

// The net of net-41c34409.manifest.json.
std::optional<std::string> name_before_suffix(const std::string& file) {
  constexpr size_t kSuffixSize = 9;
  if (!file.ends_with(kManifestExtension) || file.size() <= kManifestExtension.size() + kSuffixSize)
    return std::nullopt;
  const size_t cut = file.size() - kManifestExtension.size() - kSuffixSize;
  const bool is_suffix = file[cut] == '-' && file.find_first_not_of("0123456789abcdef", cut + 1) == cut + kSuffixSize;
  return is_suffix ? std::optional(file.substr(0, cut)) : std::nullopt;
}

// How many samples under the folder have this flattened path: google/fnet-base and google_fnet-base are two.
int samples_spelled(const fs::path& folder, std::string_view flat) {
  int count = is_model(folder / flat) ? 1 : 0;
  for (size_t cut = flat.find('_', 1); cut < flat.size() - 1; cut = flat.find('_', cut + 1)) {
    const fs::path inner = folder / flat.substr(0, cut);
    if (is_folder(inner)) count += samples_spelled(inner, flat.substr(cut + 1));
  }
  return count;
}

std::optional<Manifest> readable_manifest(const fs::path& file) {
  try {
    return manifest_from_text(read_text_file(file));
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

// What "./", "../", "/" and a last slash leave in a name.
std::string_view without_path_marks(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of("._"), name.size()));
  return name.substr(0, name.find_last_not_of('_') + 1);
}

}  // namespace

ReferenceNames::ReferenceNames(fs::path folder, const std::vector<SamplePath>& samples) : folder_(std::move(folder)) {
  for (const SamplePath& sample : samples) {
    ++uses_[plain_name(sample)];
    keys_.insert(sample.key);
  }
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    if (const auto plain = name_before_suffix(entry.path().filename())) suffixed_.insert(*plain);
  }
}

ReferenceFiles ReferenceNames::files(const std::string& name, const Sample& sample) const {
  const auto with = [&](std::string_view extension) { return folder_ / (name + std::string(extension)); };
  return {with(".log"), with(sample.framework == Framework::torch ? ".pth" : ".pdout"), with(kManifestExtension),
          with(".layers.jsonl"), with(".scaled.jsonl")};
}

bool ReferenceNames::has_twin(const SamplePath& sample) const {
  const std::string name = plain_name(sample);
  if (uses_.at(name) > 1) return true;
  if (sample.root.empty()) return false;
  return samples_spelled(sample.key.starts_with(kPaddleRoot) ? sample.root / kPaddleRoot : sample.root, name) > 1;
}

std::string ReferenceNames::distinct_key(const SamplePath& sample) const {
  if (keys_.count(sample.key) > 1) return sample.real.string();
  const std::string name = plain_name(sample);
  if (!sample.root.empty() || !suffixed_.contains(name)) return sample.key;
  // The sample that had the name first keeps it.
  const std::optional<Manifest> owner = readable_manifest(folder_ / (name + std::string(kManifestExtension)));
  return owner && owner->path == valid_utf8(sample.real.string()) ? sample.key : sample.real.string();
}

ReferenceFiles ReferenceNames::to_write(const Sample& sample) const {
  ReferenceFiles suffixed = files(suffixed_name(sample), sample);
  const std::string name = plain_name(sample.path);
  if (is_file(suffixed.manifest) || name.size() > kLongestName || has_twin(sample.path)) return suffixed;
  ReferenceFiles plain = files(name, sample);
  const std::optional<Manifest> owner = readable_manifest(plain.manifest);
  const bool is_ours = !owner || (owner->key == valid_utf8(sample.path.key) &&
                                  (!sample.path.root.empty() || owner->path == valid_utf8(sample.path.real.string()) ||
                                   owner->sample == sample.content.text()));
  return is_ours ? plain : suffixed;
}

std::vector<std::string> ReferenceNames::graphnet_names(const Sample& sample) {
  if (!foreign_) {
    foreign_.emplace();
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      const std::string name = entry.path().stem().string();
      if (entry.path().extension() == ".log" && !is_file(files(name, sample).manifest)) foreign_->insert(name);
    }
  }
  const std::string plain = plain_name(sample.path);
  const bool is_distinct = !sample.path.root.empty() || uses_.at(plain) == 1;
  for (const std::string& exact :
       {is_distinct ? plain : "", flattened(sample.path.shown), flattened(sample.path.real)}) {
    if (foreign_->contains(exact)) return {exact};
  }
  // It was typed from another folder, or on another machine. One folder's name alone would say too little.
  std::set<std::string, std::less<>> endings;
  for (fs::path above = sample.path.real.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    endings.insert(flattened(sample.path.real.lexically_relative(above.parent_path())));
  }
  std::vector<std::string> names;
  for (const std::string& name : *foreign_) {
    const std::string_view bare = without_path_marks(name);
    if (!endings.contains(bare) && !(is_distinct && (bare == plain || bare.ends_with('_' + plain)))) continue;
    if (parse_reference_log(read_file(files(name, sample).log)).setting("model") == sample.model_name)
      names.push_back(name);
  }
  return names;
}

ReferenceFiles ReferenceNames::to_read(const Sample& sample) {
  if (ReferenceFiles suffixed = files(suffixed_name(sample), sample);
      is_file(suffixed.log) || is_file(suffixed.manifest))
    return suffixed;
  const std::string name = plain_name(sample.path);
  if (ReferenceFiles plain = files(name, sample); is_file(plain.manifest)) {
    const std::optional<Manifest> owner = readable_manifest(plain.manifest);
    if (!owner || owner->key == valid_utf8(sample.path.key)) return plain;
  }
  const std::vector<std::string> names = graphnet_names(sample);
  if (names.empty()) throw Refusal("it has no reference in {}; 'convrig reference' makes one", folder_.string());
  if (names.size() > 1) throw Refusal("several references could be its own: {}.log", join(names, ".log, "));
  if (!sample.path.root.empty() && has_twin(sample.path)) {
    throw Refusal("{}.log may be another sample's, since GraphNet gives both that name; use 'convrig reference'",
                  names[0]);
  }
  return files(names[0], sample);
}

}  // namespace convrig::models
