#include "cli/report.h"

namespace convrig::cli {

std::unique_ptr<Command> make_report() { return nullptr; }

}  // namespace convrig::cli
