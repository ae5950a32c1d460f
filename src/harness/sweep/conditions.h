#pragma once

#include "harness/runners/runner.h"

namespace convrig::sweep {

/// Makes a runner's setup into the key of its stored results: adds the settings, and for a module puts the content of
/// its files in place of their paths. `sharers` is how many times --device names the device.
void add_conditions(Setup& setup, const runners::Settings& settings, int sharers);

}  // namespace convrig::sweep
