#pragma once

namespace convrig::check {

/// Makes this thread, and with `all_threads` OpenMP's too, round to nearest. Returns whether any did not.
bool restore_rounding(bool all_threads);

}  // namespace convrig::check
