#include "backends/cudnn/configurations.h"

#include <algorithm>
#include <map>
#include <set>

#include "backends/support.h"

namespace convrig::backends::cudnn {
namespace {

// Above what any version has, since the loaded library may be newer than our headers.
constexpr int64_t kMostKnobs = 64;
constexpr size_t kMostNotes = 32;

bool computes_in_full(const Descriptor& engine, convrig_dtype dtype) {
  const auto notes = engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                                CUDNN_TYPE_NUMERICAL_NOTE, kMostNotes);
  // TF32 has no type and no note of its own: it is f32 data on tensor cores.
  return std::none_of(notes.begin(), notes.end(), [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && dtype == CONVRIG_F32);
  });
}

cudnnBackendKnobType_t knob_type(const Descriptor& knob, cudnnBackendAttributeName_t name) {
  return knob.values<cudnnBackendKnobType_t>(name, CUDNN_TYPE_KNOB_TYPE, 1).at(0);
}

std::string name_of(int64_t engine_index, const Descriptor& configuration) {
  std::map<int, int64_t> knobs;
  for (const Descriptor& knob :
       configuration.descriptors(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, kMostKnobs)) {
    knobs[knob_type(knob, CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE)] = knob.integer(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE);
  }
  std::string name = "eng" + std::to_string(engine_index);
  for (const auto& [type, value] : knobs) name += "_k" + std::to_string(type) + "=" + std::to_string(value);
  return name;
}

std::vector<Descriptor> suggested(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  return Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
      .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
      .finalize()
      .descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 0);
}

// An engine that no heuristic names, with each knob at its lowest value.
Descriptor plain_configuration(const Descriptor& graph, int64_t index) {
  const Descriptor engine = Descriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR)
                                .set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph})
                                .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, index)
                                .finalize();
  std::vector<Descriptor> choices;
  for (const Descriptor& knob :
       engine.descriptors(CUDNN_ATTR_ENGINE_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, kMostKnobs)) {
    choices.push_back(
        Descriptor(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)
            .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, knob_type(knob, CUDNN_ATTR_KNOB_INFO_TYPE))
            .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, knob.integer(CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE))
            .finalize());
  }
  Descriptor configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  configuration.set(CUDNN_ATTR_ENGINECFG_ENGINE, {engine});
  try {
    if (!choices.empty()) configuration.set(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, choices);
    return configuration.finalize();
  } catch (const Failure&) {
    // Not every combination of knobs is legal, and some engines choose their own.
    return Descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).set(CUDNN_ATTR_ENGINECFG_ENGINE, {engine}).finalize();
  }
}

}  // namespace

std::vector<Configuration> configurations_of(const Descriptor& graph, convrig_dtype dtype, bool exhaustive) {
  std::vector<Configuration> all;
  std::set<int64_t> engines;
  const auto add = [&](const Descriptor& configuration) {
    const Descriptor engine =
        configuration.descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
    const int64_t index = engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
    engines.insert(index);
    if (!computes_in_full(engine, dtype)) return;
    std::string name = name_of(index, configuration);
    if (std::none_of(all.begin(), all.end(), [&](const Configuration& other) { return other.name == name; })) {
      all.push_back({std::move(name), configuration});
    }
  };

  std::string refusal = "cuDNN's heuristics offer no engine for it";
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK, CUDNN_HEUR_MODE_B}) {
    if (mode == CUDNN_HEUR_MODE_B && !exhaustive) break;
    try {
      for (const Descriptor& configuration : suggested(graph, mode)) add(configuration);
    } catch (const Failure& failure) {
      if (failure.status != CONVRIG_UNSUPPORTED) throw;
      refusal = failure.what();
    }
  }
  const int64_t engine_count = exhaustive ? graph.integer(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT) : 0;
  for (int64_t index = 0; index < engine_count; ++index) {
    try {
      if (!engines.contains(index)) add(plain_configuration(graph, index));
    } catch (const Failure&) {
      continue;  // Most engines decline most graphs, and not all with NOT_SUPPORTED.
    }
  }
  if (all.empty()) throw Failure(CONVRIG_UNSUPPORTED, refusal);
  return all;
}

}  // namespace convrig::backends::cudnn
