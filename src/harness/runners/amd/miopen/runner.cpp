#include "harness/runners/amd/miopen/runner.h"

#include <omp.h>

#include <algorithm>

#include "harness/check/checker.h"
#include "harness/check/host/ops.h"
#include "support/host.h"

namespace convrig::runners::amd {
namespace {

constexpr std::string_view kThroughFiles =
    "checked through files, which show no stray write, no changed input, and no unwritten output that should be 0; "
    "no probes";
// Find times only a few calls, so a solver that it puts this close behind the default may really be ahead.
constexpr double kContendingRatio = 1.25;

bool is_right(const Result& result) {
  return result.status == Status::ok && (result.verdict == Verdict::exact || result.verdict == Verdict::close);
}

// Empty if it can be checked.
std::string why_uncheckable(const Problem& problem) {
  try {
    lowered(problem);
    return "";
  } catch (const Refusal&) {
    return fmt::format("convrig has no reference for {}, and MIOpenDriver's own check is too loose to count as a pass",
                       name(problem.dtype));
  }
}

// Decides which solvers are worth their starts of the driver, and has the checker judge them.
class MiopenRunner final : public DriverRunner {
 public:
  explicit MiopenRunner(const OpenContext& context)
      : DriverRunner(card_at(context.device.index), context.request.settings, context.request.amd) {
    // A store's rows from before this check must not stand for it.
    setup_.details["check"] = "through files";
    // Each card's reference gets its share of the cores.
    if (std::getenv("OMP_NUM_THREADS") == nullptr) omp_set_num_threads(std::max(1, host_threads() / context.devices));
  }

 private:
  using Solvers = std::vector<TimedSolver>;

  bool wants_default() const { return settings_.kernel == "all" || settings_.kernel == "default"; }
  bool has_pattern() const { return settings_.kernel.find_first_of("*?[") != std::string::npos; }
  bool wants_each() const { return has_pattern() || (settings_.kernel == "all" && settings_.exhaustive); }

  Words first_commands(const Problem& problem) override {
    Words lines;
    if (!has_pattern()) lines.push_back(timing_command(problem, wants_default() ? "" : settings_.kernel));
    if (wants_each()) lines.push_back(listing_command(problem));
    return lines;
  }

  std::vector<Result> measure(const Problem& problem) override {
    if (has_pattern()) return try_matching(problem);
    Solvers first{time(problem, wants_default() ? "" : settings_.kernel)};
    if (settings_.kernel == "all") return try_all(problem, std::move(first));
    judge(problem, first);
    return {first.front().result};
  }

  std::vector<Result> try_matching(const Problem& problem) {
    const Listing listing = list_solvers(problem);
    Solvers solvers;
    for (const ListedSolver& listed : listing.solvers) {
      if (is_chosen(settings_, listed.name)) solvers.push_back(time(problem, listed.name));
    }
    judge(problem, solvers);
    std::vector<Result> results;
    for (const TimedSolver& solver : solvers) results.push_back(solver.result);
    note_listing(listing, results);
    if (results.empty()) throw Refusal("no solver that applies matches {}", in_quotes(settings_.kernel));
    return results;
  }

  // `solvers` holds the default.
  std::vector<Result> try_all(const Problem& problem, Solvers solvers) {
    const Result by_default = solvers.front().result;
    const Listing listing = list_solvers(problem);
    const auto chosen = std::ranges::find(listing.solvers, by_default.kernel, &ListedSolver::name);
    const double bar = chosen != listing.solvers.end() ? chosen->find_ms.value_or(0) : 0;
    const bool is_racing = !settings_.exhaustive && by_default.may_be_best();

    Solvers behind;
    for (const ListedSolver& listed : listing.solvers) {
      if (listed.name == by_default.kernel) continue;
      if (is_racing && bar > 0 && listed.find_ms > kContendingRatio * bar) {
        behind.push_back(left_behind(listed.name, *listed.find_ms / bar));
        continue;
      }
      TimedSolver timed = time(problem, listed.name);
      const bool has_lost =
          is_racing && timed.result.may_be_best() && timed.result.timing->time_us > by_default.timing->time_us;
      (has_lost ? behind : solvers).push_back(std::move(timed));
    }
    judge(problem, solvers);
    // Behind a default that failed its check, any of the others may be the one to use.
    if (!solvers.front().result.may_be_best()) {
      for (TimedSolver& solver : behind) {
        if (!solver.result.timing) solver = time(problem, solver.solver);
      }
      judge(problem, behind);
    }

    std::vector<Result> results;
    for (const Solvers* part : {&solvers, &behind}) {
      for (const TimedSolver& solver : *part) results.push_back(solver.result);
    }
    if (by_default.status == Status::unsupported && results.size() > 1) results.erase(results.begin());
    note_listing(listing, results);
    return results;
  }

  TimedSolver left_behind(const std::string& solver, double ratio) const {
    Result result = blank();
    result.kernel = solver;
    result.message =
        fmt::format("MIOpen's Find gave it {:.3g} times the default's time; --exhaustive times and checks it", ratio);
    return {result, solver};
  }

  // Adds a row where solvers may be missing, unless another row has the cause already.
  void note_listing(const Listing& listing, std::vector<Result>& results) const {
    Result ending = listing.ending;
    if (ending.status == Status::ok) {
      if (!listing.solvers.empty()) return;
      ending = blank();
      ending.status = Status::error;
      ending.message = "its log names none; --kernel default needs no list";
    }
    if (ending.status == Status::unsupported && !results.empty()) return;
    if (std::ranges::count(results, ending.status, &Result::status) > 0) return;
    if (ending.status != Status::unsupported) ending.message.insert(0, "MIOpen's solvers were not all listed: ");
    results.push_back(std::move(ending));
  }

  bool is_checked(const Problem& problem) const { return settings_.verify && why_uncheckable(problem).empty(); }

  TimedSolver time(const Problem& problem, const std::string& solver) const {
    const bool with_own_check = settings_.verify && !is_checked(problem);
    TimedSolver timed = time_solver(problem, solver, with_own_check);
    if (with_own_check && timed.result.may_be_best()) timed.result.message = why_uncheckable(problem);
    if (timed.has_narrow_result && timed.result.may_be_best()) {
      timed.result.ran_as = "8-bit result";
      timed.result.message = "this MIOpenDriver narrows the result to 8 bits, for which convrig has no reference";
    }
    return timed;
  }

  // Each round of data is a start of the driver for each solver that is still in doubt.
  void judge(const Problem& problem, Solvers& solvers) {
    if (!is_checked(problem)) return;
    std::vector<check::Kernel> kernels(solvers.size());
    std::vector<check::Candidate> candidates;
    for (size_t i = 0; i < solvers.size(); ++i) {
      if (!solvers[i].result.may_be_best() || solvers[i].has_narrow_result) continue;
      kernels[i].launch = [&, i](const Operands& operands, std::span<void* const> /*scratch*/) {
        compute(problem, solvers[i], operands);
      };
      candidates.push_back({&kernels[i], &solvers[i].result});
    }
    if (candidates.empty()) return;
    try {
      check::TestBuffers buffers(arena_, lowered(problem), true);
      check::admit(buffers, candidates);
      check::verify(buffers, candidates, settings_.exhaustive);
    } catch (const check::OutOfMemory& error) {
      for (const check::Candidate& candidate : candidates) {
        candidate.result->status = Status::out_of_memory;
        candidate.result->message = fmt::format("the check does not fit in the host's memory: {}", error.what());
      }
    }
    for (const check::Candidate& candidate : candidates) {
      Result& result = *candidate.result;
      if (result.status != Status::ok) result.timing.reset();
      if (is_right(result)) check::add_remark(result.coverage, std::string(kThroughFiles));
    }
  }

  check::HostOps ops_;
  check::Arena arena_{ops_};
};

}  // namespace

std::unique_ptr<Runner> open_miopen(const OpenContext& context) { return std::make_unique<MiopenRunner>(context); }

}  // namespace convrig::runners::amd
