#include "workloads/capture/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include "core/epilogue_filter.h"
#include "support/process/python.h"
#include "workloads/capture/call.h"

namespace convrig::capture {
namespace {

namespace fs = std::filesystem;

std::vector<int64_t> read_counters(const fs::path& path) {
  std::vector<int64_t> counters;
  std::ifstream file(path, std::ios::binary);
  for (int64_t count = 0; file.read(reinterpret_cast<char*>(&count), sizeof count);) counters.push_back(count);
  return counters;
}

void take_note(const Record& note, Journal& journal) {
  if (note.find("python") != nullptr) journal.python = note.text("python");
  if (note.find("torch") != nullptr) journal.torch = note.text("torch");
  if (note.find("torch_missing") != nullptr) journal.torch_missing = true;
  if (note.find("hook_failure") != nullptr) journal.hook_failure = note.text("hook_failure");
  if (note.find("call_failure") != nullptr) journal.refusals.emplace_back("a call", note.text("call_failure"));
}

// A backward pass runs outside of any module.
std::string forward_name(Problem problem, const Journal& journal) {
  problem.dir = Direction::fwd;
  const auto forward =
      std::ranges::find(journal.entries, bare(problem), [](const Entry& entry) { return bare(entry.problem); });
  return forward != journal.entries.end() ? forward->name : "";
}

CallSettings settings_of(const Record& call) {
  const auto is_set = [&](std::string_view key) { return call.flag(key).value_or(false); };
  return {is_set("on_gpu"),
          is_set("direct"),
          is_set("benchmark"),
          is_set("deterministic"),
          is_set("deterministic_algorithms"),
          is_set("without_library"),
          call.integer("threads").value_or(0)};
}

void take_call(const Record& call, int64_t count, Journal& journal) {
  if (const auto rank = call.integer("rank")) journal.rank = rank;
  journal.has_unread_fusion |= call.text("op").starts_with("mkldnn::");
  try {
    for (Entry& entry : entries_of_call(call)) {
      entry.count = count;
      journal.calls += count;  // For each gradient, as `run` and `apply` count.
      entry.name = entry.problem.dir == Direction::fwd ? call.text("layer") : forward_name(entry.problem, journal);
      journal.settings.push_back(settings_of(call));
      journal.entries.push_back(std::move(entry));
    }
  } catch (const Refusal& refusal) {
    journal.calls += count;
    journal.refusals.emplace_back(describe_call(call), refusal.what());
  }
}

Journal read_journal(fs::path path) {
  Journal journal;
  // A counter is announced twice if an exception cut the first announcement short; the last one holds.
  std::map<size_t, Record> calls;
  std::ifstream file(path);
  // A last line without its newline is still being written, and its call has not been counted.
  for (std::string line; std::getline(file, line) && !file.eof();) {
    try {
      const Record record = record_from_json(line);
      if (const auto counter = record.integer("counter")) {
        calls[static_cast<size_t>(*counter)] = record;
      } else {
        take_note(record, journal);
      }
    } catch (const Refusal& refusal) {
      journal.refusals.emplace_back("a damaged record of a call", refusal.what());
    }
  }
  const std::vector<int64_t> counters = read_counters(path.replace_extension(".counts"));
  for (const auto& [counter, call] : calls) {
    if (counter < counters.size() && counters[counter] > 0) take_call(call, counters[counter], journal);
  }
  return journal;
}

std::string explain_silence(const std::vector<Journal>& journals) {
  if (journals.empty()) {
    return "no Python process loaded the hook. python -I, -E and -S bypass it, and so does a launcher that resets "
           "PYTHONPATH. For other programs, turn on the log of cuDNN, MIOpen or oneDNN, which 'convrig convert' reads";
  }
  for (const Journal& journal : journals) {
    if (!journal.hook_failure.empty()) return "PyTorch could not be hooked";
    if (!journal.torch.empty()) return "the program imported PyTorch, but ran no convolution that capture can see";
  }
  for (const Journal& journal : journals) {
    if (journal.torch_missing) return process::describe_lack(journal.python, {"torch"});
  }
  return fmt::format("the program ({}) did not import PyTorch", journals.front().python);
}

}  // namespace

std::vector<Journal> JournalFolder::read() const {
  std::set<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& item : fs::directory_iterator(path(), ignored)) {
    if (item.path().extension() == ".jsonl") files.insert(item.path());
  }
  std::multimap<std::optional<int64_t>, Journal> by_rank;
  for (const fs::path& file : files) {
    Journal journal = read_journal(file);
    const std::optional<int64_t> rank = journal.rank;
    by_rank.emplace(rank, std::move(journal));
  }
  std::vector<Journal> journals;
  journals.reserve(by_rank.size());
  for (auto& [rank, journal] : by_rank) journals.push_back(std::move(journal));
  return journals;
}

std::string describe(const Journal& journal) {
  // A forked process has imported nothing itself.
  return fmt::format("{}: {} ({})", journal.rank ? fmt::format("rank {}", *journal.rank) : "a process",
                     counted(journal.calls, "call"),
                     journal.torch.empty() ? "forked" : "PyTorch " + journal.torch + " in " + journal.python);
}

Workload merge_journals(const std::vector<Journal>& journals, bool fused, Messages* messages) {
  EpilogueFilter filter(fused);
  Workload workload;
  for (const Journal& journal : journals) {
    for (Entry entry : journal.entries) {
      entry.problem.epilogue = filter(entry.problem.epilogue);
      workload.add(std::move(entry));
    }
    if (fused && journal.has_unread_fusion && messages != nullptr)
      messages->warn("mkldnn's pointwise operators are kept without what they fuse beyond the bias");
  }
  if (messages != nullptr) filter.mention(*messages);
  return workload;
}

void report_gaps(const std::vector<Journal>& journals, Messages& messages) {
  std::set<std::pair<std::string, std::string>> gaps;
  int64_t calls = 0;
  for (const Journal& journal : journals) {
    calls += journal.calls;
    gaps.insert(journal.refusals.begin(), journal.refusals.end());
    if (journal.hook_failure.empty()) continue;
    gaps.emplace(fmt::format("the calls of PyTorch {} in {}", journal.torch, journal.python),
                 fmt::format("the hook, which needs PyTorch 2.4 or later, failed with {}", journal.hook_failure));
  }
  for (const auto& [what, cause] : gaps) messages.left_out(what, cause);
  if (calls == 0) messages.say("error: nothing was captured: " + explain_silence(journals));
}

std::string summarise(const std::vector<Journal>& journals) {
  int64_t calls = 0;
  int64_t processes = 0;
  std::set<int64_t> ranks;
  for (const Journal& journal : journals) {
    if (journal.calls == 0) continue;
    calls += journal.calls;
    ++processes;
    if (journal.rank) ranks.insert(*journal.rank);
  }
  if (processes < 2) return fmt::format("captured {}", counted(calls, "call"));
  return fmt::format("captured {} in {} processes{}; the counts are their sum", counted(calls, "call"), processes,
                     ranks.size() < 2 ? "" : fmt::format(" (ranks {})", fmt::join(ranks, ", ")));
}

}  // namespace convrig::capture
