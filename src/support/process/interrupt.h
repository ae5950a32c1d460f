#pragma once

namespace convrig::process {

/// From now on SIGINT, SIGTERM and SIGHUP only set a flag, so that a command can wind up. A second one of the same kind
/// ends the process.
void catch_interrupts();
/// The signal that was caught, or 0.
int interrupted();
/// The same, but work may then go on until the next signal.
int take_interrupt();
/// Thrown by work that sees interrupted() before it has finished.
struct Interrupted {};
/// If a signal was caught, ends the process by it, which is how a calling shell learns to stop too.
void end_if_interrupted();

}  // namespace convrig::process
