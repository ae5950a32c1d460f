#pragma once

#include <string>
#include <vector>

#include "support/messages.h"

namespace convrig::api {

struct MergeRequest {
  std::vector<std::string> inputs;
  std::string store;
};

void merge(const MergeRequest& request, Messages& messages);

}  // namespace convrig::api
