#pragma once

#include "api/kernel_files/folder.h"
#include "api/sources.h"

namespace convrig::api {

struct KernelRequest {
  Sources sources;
  sweep::Request trials;
};

/// `ready` is as in RunCallbacks.
void kernel(KernelRequest request, const std::function<void()>& ready, const kernel_files::Save& save,
            Messages& messages);

}  // namespace convrig::api
