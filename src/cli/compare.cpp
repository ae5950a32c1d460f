#include "cli/compare.h"

namespace convrig::cli {

std::unique_ptr<Command> make_compare() { return nullptr; }

}  // namespace convrig::cli
