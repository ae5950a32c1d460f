#pragma once

#include "harness/devices/device.h"

/// The one symbol of the CUDA module. The caller owns the device; without one, `why` names the cause.
extern "C" __attribute__((visibility("default"))) convrig::devices::Device* convrig_open_cuda(int index,
                                                                                              std::string* why);
