#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/result.h"
#include "support/process/client.h"

namespace convrig::models {

/// A job did not finish. The text is one line.
class JobFailure : public Refusal {
 public:
  JobFailure(Status how, const std::string& message, std::string more = "")
      : Refusal("{}", message), status(how), details(std::move(more)) {}

  Status status;
  /// A traceback, or the last that the worker printed.
  std::string details;
};

/// What a worker is given: a socket for lines of JSON, one for tensors, and a file for whatever it prints.
struct JobDescriptors {
  int lines;
  int data;
  int printed;
};

/// Our side of one worker process, which does one thing with one sample. Every method throws a JobFailure if the worker
/// reports an error, dies or runs out of time, and Interrupted after a signal.
class Job {
 public:
  using Start = std::function<std::unique_ptr<process::Process>(const JobDescriptors&)>;

  explicit Job(const Start& start);

  /// The time limit runs from when the worker has imported what it needs.
  void ask(const Record& request, process::Seconds timeout);
  void send(std::string_view bytes);
  /// The worker's next report, or nothing once it is done. Throws a plain Refusal if it cannot use a file.
  std::optional<Record> next();
  /// The bytes that a report announced, in pieces of whole elements.
  void receive(int64_t size, const std::function<void(std::string_view)>& take);
  std::string receive(int64_t size);

 private:
  void await_data(short events);
  [[noreturn]] void explain_closed_data();
  [[noreturn]] void explain(const process::Lost& lost) const;
  std::string last_printed() const;

  process::Descriptor data_;
  process::Descriptor printed_;
  std::optional<process::Client> worker_;
  bool is_ready_ = false;
};

/// Importing a framework from a cold network disk can take minutes.
inline constexpr std::chrono::seconds kImportTime{600};

}  // namespace convrig::models
