#include "backends/cudnn/configurations.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>

#include "backends/cudnn/graph.h"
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

Descriptor engine_of(const Descriptor& configuration) {
  return configuration.descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
}

bool is_compiled_at_run_time(const Descriptor& engine) {
  const auto notes =
      engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, kMostNotes);
  return std::find(notes.begin(), notes.end(), CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) != notes.end();
}

uint32_t flags_of(const Descriptor& engine) {
  const auto notes = engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                                CUDNN_TYPE_NUMERICAL_NOTE, kMostNotes);
  const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::count(notes, note) > 0; };
  // CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP, which the headers have only from 9.1.
  constexpr auto kStrictNans = static_cast<cudnnBackendNumericalNote_t>(9);
  const bool transforms = has(CUDNN_NUMERICAL_NOTE_FFT) || has(CUDNN_NUMERICAL_NOTE_WINOGRAD) ||
                          has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4) || has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6) ||
                          has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13);
  uint32_t flags = is_compiled_at_run_time(engine) ? uint32_t{CONVRIG_SLOW_BUILD} : 0;
  if (transforms || !has(kStrictNans)) flags |= CONVRIG_LOOSE_NANS;
  if (transforms || has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)) flags |= CONVRIG_NARROW_RANGE;
  return flags;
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

Descriptor engine_at(const Descriptor& graph, int64_t index) {
  return Descriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR)
      .set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph})
      .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, index)
      .finalize();
}

Descriptor knob_choice(cudnnBackendKnobType_t type, int64_t value) {
  return Descriptor(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)
      .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, type)
      .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, value)
      .finalize();
}

// An engine that no heuristic names, with each knob at its lowest value.
Descriptor plain_configuration(const Descriptor& graph, int64_t index) {
  const Descriptor engine = engine_at(graph, index);
  std::vector<Descriptor> choices;
  for (const Descriptor& knob :
       engine.descriptors(CUDNN_ATTR_ENGINE_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, kMostKnobs)) {
    choices.push_back(
        knob_choice(knob_type(knob, CUDNN_ATTR_KNOB_INFO_TYPE), knob.integer(CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE)));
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

Descriptor accepted_graph(const convrig_problem& problem, IntegerResult integer_result, cudnnHandle_t handle) {
  try {
    return graph_of(problem, integer_result, handle);
  } catch (const Failure& failure) {
    // The problem is valid, so a "bad parameter" is one that cuDNN cannot take.
    throw Failure(failure.status == CONVRIG_ERROR ? CONVRIG_UNSUPPORTED : failure.status, failure.what());
  }
}

std::vector<Configuration> offered_for(const Descriptor& graph, convrig_dtype dtype, bool exhaustive) {
  std::vector<Configuration> all;
  std::set<int64_t> engines;
  const auto add = [&](const Descriptor& configuration) {
    const Descriptor engine = engine_of(configuration);
    const int64_t index = engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
    engines.insert(index);
    if (!computes_in_full(engine, dtype)) return;
    std::string name = name_of(index, configuration);
    if (std::none_of(all.begin(), all.end(), [&](const Configuration& other) { return other.name == name; })) {
      all.push_back({std::move(name), configuration, false, flags_of(engine)});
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

// cuDNN offers each kind of engine for results that it gets wrong. The built-in ones are made to write floats, and
// multiply an i32 by the bits of alpha. Those compiled for the graph write i32 in any layout, but floats only in nhwc.
bool can_write(IntegerResult result, const Descriptor& engine, const convrig_problem& p) {
  const bool compiled = is_compiled_at_run_time(engine);
  if (result == IntegerResult::i32) return compiled;
  return !compiled || (p.x.layout == CONVRIG_NHWC && p.w.layout == CONVRIG_NHWC && p.y.layout == CONVRIG_NHWC);
}

std::vector<Configuration> offered_for_integers(const convrig_problem& problem, cudnnHandle_t handle, bool exhaustive) {
  std::vector<Configuration> all;
  std::string refusal;
  for (const IntegerResult result : {IntegerResult::f32, IntegerResult::i32}) {
    try {
      for (Configuration& one : offered_for(accepted_graph(problem, result, handle), problem.dtype, exhaustive)) {
        if (!can_write(result, engine_of(one.descriptor), problem)) continue;
        one.writes_floats_for_integers = result == IntegerResult::f32;
        const auto same =
            std::find_if(all.begin(), all.end(), [&](const Configuration& other) { return other.name == one.name; });
        if (same == all.end()) {
          all.push_back(std::move(one));
        } else {
          *same = std::move(one);
        }
      }
    } catch (const Failure& failure) {
      if (failure.status != CONVRIG_UNSUPPORTED) throw;
      if (refusal.empty()) refusal = failure.what();
    }
  }
  if (!all.empty()) return all;
  throw Failure(CONVRIG_UNSUPPORTED, refusal.empty() ? "no engine writes i8 sums rightly in this layout" : refusal);
}

}  // namespace

std::vector<Configuration> configurations_of(const convrig_problem& problem, cudnnHandle_t handle, bool exhaustive) {
  if (problem.dtype == CONVRIG_I8) return offered_for_integers(problem, handle, exhaustive);
  return offered_for(accepted_graph(problem, {}, handle), problem.dtype, exhaustive);
}

std::optional<Configuration> configuration_named(const convrig_problem& problem, cudnnHandle_t handle,
                                                 const char* name) {
  int number = 0;
  long long value = 0;
  int length = 0;
  if (problem.dtype == CONVRIG_I8 || std::sscanf(name, "eng%6d%n", &number, &length) != 1) return std::nullopt;
  try {
    const Descriptor engine = engine_at(accepted_graph(problem, {}, handle), number);
    std::vector<Descriptor> choices;
    const char* rest = name + length;
    for (; std::sscanf(rest, "_k%6d=%18lld%n", &number, &value, &length) == 2; rest += length)
      choices.push_back(knob_choice(static_cast<cudnnBackendKnobType_t>(number), value));
    if (*rest != '\0' || !computes_in_full(engine, problem.dtype)) return std::nullopt;
    Descriptor configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    configuration.set(CUDNN_ATTR_ENGINECFG_ENGINE, {engine});
    if (!choices.empty()) configuration.set(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, choices);
    return Configuration{name, configuration.finalize(), false, flags_of(engine)};
  } catch (const Failure&) {
    return std::nullopt;
  }
}

}  // namespace convrig::backends::cudnn
