#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "support/error.h"
#include "support/process/channel.h"
#include "support/record.h"

namespace convrig::process {

using Seconds = std::chrono::duration<double>;

/// The descriptor on which a child finds its channel.
inline constexpr int kChannelDescriptor = 3;

/// How a child was lost. The text follows the child's name: "ended with signal 11 (Segmentation fault)".
class Lost : public Error {
 public:
  Lost(const std::string& how, std::optional<Ending> own_ending, bool was_late)
      : Error("{}", how), ending(own_ending), timed_out(was_late) {}

  std::optional<Ending> ending;  ///< Nothing unless it ended by itself.
  bool timed_out;
};

/// Our side of a child that takes and gives records, each as one line of JSON. python/link.py is the other side.
/// Every wait throws Interrupted after a signal, and Lost if the child dies or misses its deadline. A lost child is
/// gone, with all that it started, and this object is then of no more use. Its destructor also kills the child.
class Client {
 public:
  /// Starts a child in some other way, and hands it the descriptor.
  using Start = std::function<std::unique_ptr<Process>(int channel)>;

  /// Unless the launch says otherwise, the child has no stdin, and its stdout is our stderr, so that nothing a library
  /// prints gets among our results. Throws std::system_error.
  explicit Client(Launch launch);
  explicit Client(const Start& start);

  /// If the child is gone, the next wait finds that out.
  void send(const Record& record) { channel_->send(to_json(record)); }
  /// Sets the deadline, from now. At first there is none.
  void allow(Seconds time);
  Record receive();
  /// Nothing if no record comes that soon.
  std::optional<Record> receive(Seconds patience);
  /// Throws as a wait does after a signal or the deadline. A record that has come is otherwise received even then.
  void check_deadline();

  /// Closes the channel, which asks the child to end by itself, and kills it after `grace`.
  void hang_up(Seconds grace);
  /// Kills it without waiting for its end.
  void dismiss() const;

 private:
  [[noreturn]] void report_end();

  std::optional<Channel> channel_;
  std::unique_ptr<Process> process_;
  Seconds allowed_{};
  Clock::time_point deadline_ = Clock::time_point::max();
};

}  // namespace convrig::process
