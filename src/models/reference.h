#pragma once

#include "models/session.h"

namespace convrig::models {

struct ReferenceOptions {
  SessionOptions session;
  RunSettings settings;
  /// Keep each reference that is whole and was made as this run would make it.
  bool resume = false;
};

/// Makes the folder if need be. Throws an Error if it cannot be written in.
void prepare_reference_folder(const std::string& folder);
/// Runs each sample and stores its reference. Throws an Error if none can be run as asked.
void make_references(const ReferenceOptions& options, Messages& messages);

}  // namespace convrig::models
