#pragma once

#include <string>
#include <vector>

#include "models/samples/files.h"
#include "support/names.h"

namespace convrig::models {

enum class Framework { torch, paddle };

/// A folder of GraphNet's, a file of torch.export, or a name that torchvision or timm knows.
enum class ModelKind { sample, exported, named };

/// Where a sample is, and what it is called. Finding these reads none of its files.
struct SamplePath {
  fs::path shown;  ///< As reached from what the user typed.
  fs::path real;
  /// The folder that holds samples/ or paddle_samples/; empty for a sample under neither.
  fs::path root;
  /// The same on every machine, however the path was typed: the path from the root, or else the folder's name.
  std::string key;
  ModelKind kind = ModelKind::sample;
};

/// A model as GraphNet stores it: code that takes every tensor as an argument, and a description of each tensor.
struct Sample {
  SamplePath path;
  Framework framework = Framework::torch;
  std::string model_name;  ///< For people; not unique.
  /// Of all that decides the outputs: the code and the meta files.
  Checksum content;
};

bool is_sample(const fs::path& folder);
/// The sample at `path`, or those under it in order of name, each once however many links lead to it. Throws an Error.
std::vector<SamplePath> find_samples(const std::string& path);
/// As find_samples, but with .pt2 files too. A word that is no path is taken for a model's name.
std::vector<SamplePath> find_models(const std::string& path);
/// Whether it is a sample or a .pt2 file.
bool is_model(const fs::path& path);
/// The model.py, the .pt2 file, or the name.
fs::path code_file(const SamplePath& path);
/// Whether find_samples would find any.
bool holds_samples(const std::string& path);
/// Whether the folder is one of several pieces of a model: subgraph_N.
bool is_subgraph(const fs::path& folder);

/// Both throw a Refusal.
Framework framework_of(const SamplePath& path);
Sample load_sample(const SamplePath& path);

}  // namespace convrig::models

template <>
inline constexpr auto convrig::kNames<convrig::models::ModelKind> =
    std::to_array<std::string_view>({"sample", "exported", "named"});

template <>
inline constexpr auto convrig::kNames<convrig::models::Framework> = std::to_array<std::string_view>({"torch",
                                                                                                     "paddle"});
