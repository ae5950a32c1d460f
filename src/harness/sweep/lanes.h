#pragma once

#include "harness/sweep/device_runners.h"  // ALIAS
