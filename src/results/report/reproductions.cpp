#include "results/report/reproductions.h"

#include "workloads/formats/format.h"
#include "workloads/formats/onednn/benchdnn.h"

namespace convrig::report {
namespace {

// Through the format's writer, which says what it had to change or why it cannot state the problem.
Reproduction in_format(std::string tool, std::string_view format_name, const Workload& workload) {
  std::vector<std::string> remarks;
  Messages messages([&](const std::string& line) { remarks.push_back(line); });
  const formats::Format& format = formats::writable_format(format_name);
  formats::WriteContext writing(format.name, {}, messages);
  format.write(workload, writing);
  if (writing.entries_written() > 0) return {std::move(tool), std::string(trim(writing.text)), join(remarks, "; ")};
  // "left out: PROBLEM: CAUSE"
  const std::string& refusal = remarks.back();
  return {std::move(tool), "", refusal.substr(refusal.find(": ", refusal.find(": ") + 1) + 2)};
}

Reproduction in_benchdnn(const Problem& problem) {
  try {
    return {"benchdnn", formats::onednn::benchdnn_command(problem)};
  } catch (const Refusal& refusal) {
    return {"benchdnn", "", refusal.what()};
  }
}

}  // namespace

std::vector<Reproduction> reproductions(const Problem& problem, std::string_view run_options) {
  Workload workload;
  workload.add({.problem = problem});
  // A problem's record has no apostrophe.
  const std::string line = fmt::format("convrig run --cmd '{}' {}{}", to_json(to_record(problem)),
                                       problem.is_fused() ? "--fused " : "", run_options);
  return {{"convrig", std::string(trim(line))},
          in_format("MIOpenDriver", "miopen", workload),
          in_format("ckProfiler", "ck", workload),
          in_benchdnn(problem),
          in_format("PyTorch", "torch", workload)};
}

}  // namespace convrig::report
