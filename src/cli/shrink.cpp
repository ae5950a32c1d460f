#include "cli/shrink.h"

namespace convrig::cli {

std::unique_ptr<Command> make_shrink() { return nullptr; }

}  // namespace convrig::cli
