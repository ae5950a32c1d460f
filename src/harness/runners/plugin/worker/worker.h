#pragma once

namespace convrig::run {

/// Serves one device for the supervisor that started this process, until that one hangs up.
[[noreturn]] void be_worker();

}  // namespace convrig::run
