#include "models/stored/random_states.h"

#include <cstring>

#include "models/stored/numpy_pickle.h"

namespace convrig::models {
namespace {

NumpyRandom::State random_state_of(const Pickled& value) {
  NumpyRandom::State state;
  const PickledArray words = read_array(value.at(1));
  state.position = static_cast<size_t>(value.at(2).as_integer());
  const bool is_twister = value.at(0).as_text() == "MT19937" && words.type == "u4" &&
                          words.bytes.size() == sizeof state.words && state.position <= NumpyRandom::kWords;
  if (!is_twister) throw Refusal("it holds a state that is not one of MT19937");
  std::memcpy(state.words.data(), words.bytes.data(), sizeof state.words);
  if (value.at(3).as_integer() != 0) state.spare_normal = value.at(4).real;
  return state;
}

bool is_state_global(std::string_view global) { return is_numpy_global(global) || global == "collections.OrderedDict"; }

}  // namespace

fs::path random_states_file(const fs::path& folder, const SamplePath& sample) {
  std::string model = sample.real.filename().string();
  if (!sample.key.starts_with("paddle_samples/")) {
    const size_t last_part = model.rfind('_');
    model.resize(last_part == std::string::npos ? model.size() : last_part);
  } else if (is_subgraph(sample.real)) {
    model = sample.real.parent_path().filename().string() + '_' + model;
  }
  return folder / (model + ".random_states.pkl");
}

RandomStates read_random_states(const fs::path& file) {
  const std::string content = read_file(file);
  try {
    const Pickle pickle(content, is_state_global);
    const Pickled& root = pickle.root();
    if (root.kind != Pickled::Kind::dict && root.text != "collections.OrderedDict") throw Refusal("it holds no dict");
    RandomStates states;
    for (size_t i = 0; i + 1 < root.entries.size(); i += 2) {
      const Pickled& state = *root.entries[i + 1];
      if (state.kind != Pickled::Kind::none) states[std::string(root.entries[i]->as_text())] = random_state_of(state);
    }
    return states;
  } catch (const Refusal& refusal) {
    throw Refusal("cannot use {}: {}", file.string(), refusal.what());
  }
}

}  // namespace convrig::models
