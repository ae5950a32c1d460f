#include "cli/capture.h"

namespace convrig::cli {

std::unique_ptr<Command> make_capture() { return nullptr; }

}  // namespace convrig::cli
