#pragma once

#include "cli/options.h"

namespace convrig::cli {

/// The table of commands. The help, the man pages and the shells' completions all come from it.
std::span<const CommandEntry> all_commands();

std::unique_ptr<Command> make_apply();
std::unique_ptr<Command> make_capture();
std::unique_ptr<Command> make_compare();
std::unique_ptr<Command> make_convert();
std::unique_ptr<Command> make_describe();
std::unique_ptr<Command> make_info();
std::unique_ptr<Command> make_kernel();
std::unique_ptr<Command> make_merge();
std::unique_ptr<Command> make_reference();
std::unique_ptr<Command> make_report();
std::unique_ptr<Command> make_run();
std::unique_ptr<Command> make_shrink();
std::unique_ptr<Command> make_target();
std::unique_ptr<Command> make_tune();
std::unique_ptr<Command> make_worker();

}  // namespace convrig::cli
