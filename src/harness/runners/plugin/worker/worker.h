#pragma once

namespace convrig::runners::plugin {

/// Serves one device for the supervisor that started this process, until that one hangs up.
[[noreturn]] void be_worker();

}  // namespace convrig::runners::plugin
