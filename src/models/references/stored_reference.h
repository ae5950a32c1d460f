#pragma once

#include <optional>
#include <string>

#include "models/compare/fingerprint.h"
#include "models/compare/scaled.h"
#include "models/references/manifest.h"
#include "models/references/names.h"
#include "models/worker/workers.h"

namespace convrig::models {

/// A reference that is whole, and fits its sample as far as can be told.
struct StoredReference {
  /// Nothing for one of GraphNet's.
  std::optional<Manifest> manifest;
  std::string log;
  RunSettings settings;
  Environment environment;
  Performance performance;
  Outputs outputs;
  std::optional<Layers> layers;
  std::optional<ScaledReference> scaled;
  /// Changes whenever any of its files does.
  Checksum identity;
};

/// Throws a Refusal that says why the reference cannot be used.
StoredReference read_reference(const ReferenceFiles& files, const Sample& sample, Workers& workers);

/// A reference's content. A failed run has only the log.
struct ReferenceContent {
  std::string log;
  std::string outputs;
  std::string layers;
  std::string scaled;
};

/// Replaces what was there. Wherever it is stopped, read_reference gives the old one or the new one, or refuses. It
/// fills in the manifest's state and the checksums of the content. Throws an Error.
void write_reference(const ReferenceFiles& files, Manifest manifest, const ReferenceContent& content);

}  // namespace convrig::models
