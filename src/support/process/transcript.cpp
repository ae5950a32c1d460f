#include "support/process/transcript.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "support/process/channel.h"
#include "support/process/interrupt.h"

namespace convrig::process {

Transcript run_to_end(Launch launch, Clock::time_point deadline, const std::function<void(const std::string&)>& take) {
  // A pipe and not a socket, which a script could not open again as /dev/stderr.
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
  Channel output{Descriptor(ends[0])};
  Descriptor their_end(ends[1]);
  const Descriptor nothing = open_null();
  launch.descriptors = {{STDIN_FILENO, nothing.number()}, {STDOUT_FILENO, ends[1]}, {STDERR_FILENO, ends[1]}};
  Child child(launch);
  their_end = {};

  constexpr std::chrono::milliseconds kPollInterval{50};
  std::string line;
  CutShort cut_short = CutShort::no;
  for (bool has_ended = false; !has_ended && cut_short == CutShort::no;) {
    const auto soon = std::min(deadline, Clock::now() + kPollInterval);
    const Channel::Event event = output.receive(line, soon);
    if (event == Channel::Event::line) {
      take(line);
    } else {
      // Something that it started may keep the pipe open after it has ended.
      has_ended = child.wait_until(event == Channel::Event::closed ? soon : Clock::now()).has_value();
    }
    if (!has_ended && Clock::now() >= deadline) cut_short = CutShort::timed_out;
    if (!has_ended && interrupted() != 0) cut_short = CutShort::interrupted;
  }
  const Ending ending = child.kill();
  const auto drained = Clock::now() + std::chrono::seconds(1);
  while (Clock::now() < drained && output.receive(line, drained) == Channel::Event::line) take(line);
  return {ending, cut_short};
}

}  // namespace convrig::process
