#pragma once

#include "support/process/child.h"

namespace convrig::capture {

/// Stops a program and everything that it has started, in whichever group or session: with SIGTERM, and after the
/// grace period with SIGKILL.
void stop_process_tree(process::Child& root, process::Clock::duration grace);

}  // namespace convrig::capture
