#include "cli/merge.h"

namespace convrig::cli {

std::unique_ptr<Command> make_merge() { return nullptr; }

}  // namespace convrig::cli
