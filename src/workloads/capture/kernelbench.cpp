#include "workloads/capture/kernelbench.h"

#include <filesystem>

#include "core/problem_record.h"
#include "support/process/client.h"
#include "support/process/python.h"
#include "support/text.h"

namespace convrig::capture {
namespace {

// Importing PyTorch from a cluster's shared disk can take minutes.
constexpr process::Seconds kProblemFileTimeout{600};

void require_named_file(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (std::filesystem::is_directory(status)) {
    throw Error("{} is a folder; a KernelBench problem is run to be read, so name each file, as in {}", path,
                (std::filesystem::path(path) / "*.py").string());
  }
  if (!std::filesystem::is_regular_file(status))
    throw Error("cannot read {} as a KernelBench problem: {}", path, error ? error.message() : "it is no plain file");
}

std::vector<Record> convolutions_in(const std::string& path, process::Client& worker) {
  Record request;
  request.add_text("path", path);
  worker.allow(kProblemFileTimeout);
  worker.send(request);
  std::vector<Record> records;
  Record reply = worker.receive();
  for (; reply.find("done") == nullptr; reply = worker.receive()) records.push_back(reply);
  if (const std::string cause = reply.text("refusal"); !cause.empty()) throw Refusal("{}", cause);
  return records;
}

}  // namespace

bool is_kernelbench(const formats::ReadOptions& options) { return equal_ignoring_case(options.from, "kernelbench"); }

void read_kernelbench(const std::vector<std::string>& paths, const std::string& python, formats::ReadContext& reading) {
  for (const std::string& path : paths) require_named_file(path);
  const process::Python interpreter(python);
  interpreter.require({"torch"});
  std::optional<process::Client> worker;
  for (const std::string& path : paths) {
    if (!reading.next_item()) continue;
    if (!worker) worker.emplace(interpreter.launch("torch_worker/read_kernelbench.py"));
    try {
      for (const Record& record : convolutions_in(path, *worker))
        reading.add({.problem = problem_from_record(record), .name = record.text("name"), .origin = path});
    } catch (const Refusal& refusal) {
      reading.refuse(path, refusal.what());
    } catch (const process::Lost& lost) {
      worker.reset();
      reading.refuse(path, fmt::format("Python {}", lost.what()));
    }
  }
}

}  // namespace convrig::capture
