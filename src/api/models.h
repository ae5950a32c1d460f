#pragma once

#include "api/storage.h"
#include "models/reference.h"
#include "models/target.h"

namespace convrig::api {

struct ReferenceRequest : models::ReferenceOptions {
  Storage storage;  ///< Only its job array counts, since references lie in a folder.
};

/// `ready` is as in RunCallbacks.
void reference(const ReferenceRequest& request, const std::function<void()>& ready, Messages& messages);
slurm::JobId submit_reference(const ReferenceRequest& request, Messages& messages);

struct TargetRequest : models::TargetOptions {
  Storage storage;
};

/// `take` gets each model's result as soon as it is known.
void target(const TargetRequest& request, const std::function<void()>& ready,
            const std::function<void(models::ModelResult)>& take, Messages& messages);
slurm::JobId submit_target(const TargetRequest& request, Messages& messages);

}  // namespace convrig::api
