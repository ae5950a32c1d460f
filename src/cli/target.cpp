#include "cli/target.h"

namespace convrig::cli {

std::unique_ptr<Command> make_target() { return nullptr; }

}  // namespace convrig::cli
