#include "cli/reference.h"

namespace convrig::cli {

std::unique_ptr<Command> make_reference() { return nullptr; }

}  // namespace convrig::cli
