#pragma once

#include <string>
#include <vector>

#include "harness/runners/request.h"
#include "workloads/formats/format.h"

namespace convrig::api {

struct Inventory {
  struct Item {
    std::string name;
    std::string text;  ///< What it is, or why it is missing.
    bool is_missing = false;
  };

  std::vector<Item> devices;
  std::vector<Item> backends;
  std::span<const formats::Format> formats;
};

/// Of the request, only the places of cuDNN and Python count.
Inventory info(const runners::Request& request);

}  // namespace convrig::api
