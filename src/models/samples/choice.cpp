#include "models/samples/choice.h"

#include <map>
#include <set>

namespace convrig::models {
namespace {

// Where a line of the list leads to samples: from the roots of those at hand, or else from the current folder.
std::vector<fs::path> samples_named_by(const fs::path& line, const std::set<fs::path>& roots) {
  std::vector<fs::path> named;
  for (const fs::path& root : roots) {
    if (is_model(root / line)) named.push_back(fs::canonical(root / line));
  }
  if (named.empty() && is_model(line)) named.push_back(fs::canonical(line));
  return named;
}

std::vector<SamplePath> allowed_samples(std::vector<SamplePath> all, const SampleChoice& choice, Messages& messages) {
  std::set<fs::path> roots;
  std::map<fs::path, bool> allowed;
  for (const SamplePath& sample : all) {
    if (!sample.root.empty()) roots.insert(sample.root);
    allowed[fs::canonical(sample.real)] = false;
  }
  const std::string text = read_text_file(choice.allow_list);
  int64_t number = 0;
  for (const std::string_view whole_line : split(text, '\n')) {
    const std::string place = fmt::format("{}:{}", choice.allow_list, ++number);
    for (const std::string_view part : split(whole_line, '\r')) {
      const std::string_view line = trim(part);
      if (line.empty() || line.starts_with('#')) continue;
      const std::vector<fs::path> named = samples_named_by(line, roots);
      bool matched = false;
      for (const fs::path& real : named) {
        if (const auto found = allowed.find(real); found != allowed.end()) matched = found->second = true;
      }
      if (named.empty()) {
        messages.left_out(place, fmt::format("{} matches no sample", line));
      } else if (!matched) {
        messages.warn(fmt::format("{}: {} is not under {}, and is not run", place, line, choice.model_path));
      }
    }
  }
  std::erase_if(all, [&](const SamplePath& sample) { return !allowed[fs::canonical(sample.real)]; });
  if (all.empty()) throw Error("{} names no sample under {}", choice.allow_list, choice.model_path);
  return all;
}

std::vector<SamplePath> samples_in_shard(std::vector<SamplePath> all, Shard shard) {
  // The length of the code stands for the number of operations, and that of a .pt2 file for its weights.
  std::vector<double> costs;
  costs.reserve(all.size());
  for (const SamplePath& sample : all)
    costs.push_back(sample.kind == ModelKind::named ? 1 : static_cast<double>(fs::file_size(code_file(sample))));
  const std::vector<int64_t> parts = assign_shards(costs, shard.total);
  std::vector<SamplePath> kept;
  for (size_t i = 0; i < all.size(); ++i) {
    if (parts[i] == shard.index) kept.push_back(std::move(all[i]));
  }
  return kept;
}

}  // namespace

std::vector<SamplePath> choose_samples(std::vector<SamplePath> all, const SampleChoice& choice, Messages& messages) {
  if (!choice.allow_list.empty() && (is_sample(choice.model_path) || !is_folder(choice.model_path))) {
    messages.warn("--allow-list is not used, since --model-path is a single sample");
  } else if (!choice.allow_list.empty()) {
    all = allowed_samples(std::move(all), choice, messages);
  }
  return choice.shard ? samples_in_shard(std::move(all), *choice.shard) : all;
}

}  // namespace convrig::models
