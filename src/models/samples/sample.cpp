#include "models/samples/sample.h"

#include <algorithm>
#include <functional>
#include <set>

#include "support/record.h"

namespace convrig::models {
namespace {

fs::path without_last_slash(const fs::path& path) {
  return path.has_filename() || !path.has_relative_path() ? path : path.parent_path();
}

bool take_root(const fs::path& absolute, SamplePath& sample) {
  for (fs::path folder = absolute.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() != "samples" && folder.filename() != "paddle_samples") continue;
    sample.root = folder.parent_path();
    sample.key = absolute.lexically_relative(sample.root).string();
    return true;
  }
  return false;
}

bool is_exported(const fs::path& path) { return to_lower(path.extension().string()) == ".pt2" && is_file(path); }

SamplePath sample_at(const fs::path& shown) {
  SamplePath sample{.shown = shown, .real = fs::canonical(shown)};
  if (is_exported(shown)) {
    sample.kind = ModelKind::exported;
    // A download cache links a file's name to its hash.
    sample.real = fs::canonical(fs::absolute(shown).parent_path()) / shown.filename();
  }
  // The second is for a samples/ that is a link to a folder of another name.
  if (!take_root(sample.real, sample) &&
      !take_root(without_last_slash(fs::absolute(shown).lexically_normal()), sample)) {
    const fs::path parent = is_subgraph(sample.real) ? sample.real.parent_path().filename() : fs::path();
    sample.key = (parent / sample.real.filename()).string();
  }
  return sample;
}

// Stops, and returns false, once `found` does.
bool walk_samples(const fs::path& folder, bool with_exported, std::set<fs::path>& seen,
                  const std::function<bool(const fs::path&)>& found) {
  if (!seen.insert(fs::canonical(folder)).second) return true;
  if (is_sample(folder) || (with_exported && is_exported(folder))) return found(folder);
  std::vector<fs::path> inside;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const bool is_wanted = is_folder(entry.path()) || (with_exported && is_exported(entry.path()));
    if (is_wanted && !entry.path().filename().string().starts_with('.')) inside.push_back(entry.path());
  }
  std::sort(inside.begin(), inside.end());
  return std::all_of(inside.begin(), inside.end(),
                     [&](const fs::path& next) { return walk_samples(next, with_exported, seen, found); });
}

std::vector<SamplePath> samples_under(const std::string& path, bool with_exported) {
  std::vector<SamplePath> samples;
  std::set<fs::path> seen;
  try {
    walk_samples(without_last_slash(path), with_exported, seen, [&](const fs::path& found) {
      samples.push_back(sample_at(found));
      return true;
    });
  } catch (const fs::filesystem_error& error) {
    throw Error("{}: {}", error.path1().string(), error.code().message());
  }
  if (samples.empty()) {
    throw Error("{} holds no sample: a folder with graph_net.json and model.py{}", path,
                with_exported ? ", or a .pt2 file" : "");
  }
  return samples;
}

Record description_of(const SamplePath& path) {
  const fs::path file = path.shown / "graph_net.json";
  const std::string text = read_text_file(file);
  try {
    return record_from_json(text);
  } catch (const Refusal& refusal) {
    throw Refusal("{}: {}", file.string(), refusal.what());
  }
}

}  // namespace

bool is_sample(const fs::path& folder) { return is_file(folder / "graph_net.json") && is_file(folder / "model.py"); }

bool is_subgraph(const fs::path& folder) {
  const std::string name = folder.filename().string();
  return name == "subgraph" ||
         (name.starts_with("subgraph_") && name.size() > 9 && std::all_of(name.begin() + 9, name.end(), is_digit));
}

std::vector<SamplePath> find_samples(const std::string& path) {
  if (!is_folder(path)) throw Error("{} is not a folder", path);
  return samples_under(path, false);
}

std::vector<SamplePath> find_models(const std::string& path) {
  if (is_folder(path) || is_exported(path)) return samples_under(path, true);
  if (is_file(path)) throw Error("{} is not a folder or a .pt2 file, which torch.export.save writes", path);
  if (contains(path, "/") || path.ends_with(".pt2")) throw Error("{} is not a folder or a file", path);
  return {{.shown = path, .real = path, .key = path, .kind = ModelKind::named}};
}

bool is_model(const fs::path& path) { return is_sample(path) || is_exported(path); }

fs::path code_file(const SamplePath& path) {
  return path.kind == ModelKind::sample ? path.shown / "model.py" : path.shown;
}

bool holds_samples(const std::string& path) {
  std::set<fs::path> seen;
  try {
    return is_folder(path) && !walk_samples(path, false, seen, [](const fs::path&) { return false; });
  } catch (const fs::filesystem_error&) {
    return false;  // Whoever reads the folder instead will name the fault.
  }
}

Framework framework_of(const SamplePath& path) {
  if (path.kind != ModelKind::sample) return Framework::torch;
  const std::string named = description_of(path).text("framework");
  if (!named.empty()) return parse_named<Framework>(named, (path.shown / "graph_net.json").string() + ": framework");
  return contains(read_file(path.shown / "model.py"), "paddle.") ? Framework::paddle : Framework::torch;
}

Sample load_sample(const SamplePath& path) {
  if (path.kind == ModelKind::named) return {path, Framework::torch, path.key, checksum_of(path.key)};
  if (path.kind == ModelKind::exported)
    return {path, Framework::torch, path.shown.stem().string(), checksum_of(read_file(path.shown))};
  Sample sample{.path = path, .framework = framework_of(path), .model_name = description_of(path).text("model_name")};
  if (sample.model_name.empty()) {
    sample.model_name = (is_subgraph(path.real) ? path.real.parent_path() : path.real).filename().string();
  }
  for (const std::string_view file : {"model.py", "weight_meta.py", "input_meta.py"}) {
    std::string text = file != "input_meta.py" || is_file(path.shown / file) ? read_text_file(path.shown / file) : "";
    std::erase(text, '\r');  // A checkout's line endings change no model.
    sample.content.add(text + '\0');
  }
  return sample;
}

}  // namespace convrig::models
