#include "harness/check/checker.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harness/check/coverage_order.h"
#include "harness/check/diagnosis.h"
#include "harness/check/verdict.h"

namespace convrig::check {
namespace {

// Sums up to this long, which is most but those of bwd_weight, are covered whatever that costs.
constexpr int64_t kShortSum = 8 * TestBuffers::kSparseTerms;
// Of longer ones, at least the two ends and the last borders are.
constexpr int64_t kLeastSparseRounds = 2;

// What is known of a candidate so far.
struct CandidateState : Candidate {
  std::function<void()> run;  // How to run it, if not by its kernel's launch.
  bool matches_on_integers = true;
  std::string imprecision;  // Set if its error is beyond any verdict's limit, for use if no round shows a wrong index.

  bool in_play() const { return result->status == Status::ok && result->verdict != Verdict::wrong; }
};

void condemn(Result& result, std::string why) {
  result.verdict = Verdict::wrong;
  result.message = std::move(why);
}

void launch(const TestBuffers& buffers, const Kernel& kernel) {
  const std::vector<void*> scratch = buffers.scratch_of(kernel);
  const auto once = [&] { kernel.launch(buffers.operands(), scratch); };
  kernel.watch ? kernel.watch(once) : once();
}

// Nothing if the kernel failed or misbehaved; its result then says so.
std::optional<CheckResult> examine(TestBuffers& buffers, const CandidateState& state, Rule rule, double limit = 0) {
  const std::function<void()> by_launch = [&] { launch(buffers, *state.kernel); };
  std::optional<CheckResult> checked;
  noting_failure(*state.result,
                 [&] { checked = buffers.examine(*state.kernel, state.run ? state.run : by_launch, rule, limit); });
  if (!checked || checked->memory_fault.empty()) return checked;
  condemn(*state.result, checked->memory_fault);
  return std::nullopt;
}

std::string where(const TestBuffers& buffers, const CheckResult& checked) {
  if (!checked.of_bias_gradient.empty()) return checked.of_bias_gradient;
  return diagnose(buffers.ops(), buffers.problem(), buffers.result(), checked.comparison);
}

double widest_limit(const TestBuffers& buffers, const CandidateState& state) {
  const Dtype dtype = state.kernel->sums_integers_as_floats ? Dtype::f32 : buffers.problem().dtype;
  return std::max(exact_limit(dtype, buffers.terms()), close_limit(dtype));
}

std::string beyond_limit(const TestBuffers& buffers, const CheckResult& checked) {
  return fmt::format("{} (on real values; excess {:.2g}, limit {:.2g})", where(buffers, checked), checked.tally.excess,
                     checked.comparison.limit);
}

void on_integers(TestBuffers& buffers, CandidateState& state) {
  const auto checked = examine(buffers, state, Rule::rounded);
  if (!checked) return;
  state.matches_on_integers &= checked->tally.misses == 0;
  // Right kernels round an epilogue in different ways, so their digests would differ.
  if (!buffers.problem().is_fused()) state.result->digest = fmt::format("{:016x}", checked->tally.digest);
  // No product is above 4, so this is at least the error that the limit allows any sum.
  const double allowed = widest_limit(buffers, state) * 4 * std::sqrt(static_cast<double>(buffers.terms()));
  if (checked->tally.excess > allowed) condemn(*state.result, "wrong values: " + where(buffers, *checked));
}

void on_reals(TestBuffers& buffers, CandidateState& state) {
  const auto checked = examine(buffers, state, Rule::excess, widest_limit(buffers, state));
  if (!checked) return;
  const double excess = checked->tally.excess;
  state.result->max_error = excess;
  if (checked->tally.misses > 0) {
    // Integer arithmetic cannot be imprecise.
    const bool is_integer = checked->comparison.limit == 0;
    state.imprecision = (is_integer ? "wrong values: " : "too imprecise: ") + beyond_limit(buffers, *checked);
  }
  // A verdict of `close` stands only if the sparse rounds agree.
  const bool exact = state.matches_on_integers && excess <= exact_limit(buffers.problem().dtype, buffers.terms());
  state.result->verdict = exact ? Verdict::exact : Verdict::close;
}

void add_coverage(Result& result, const std::string& note) {
  if (!note.empty()) result.coverage += (result.coverage.empty() ? "" : "; ") + note;
}

// Whether the error that real values showed, and that its verdict allows, could reach 0.5 in a sum of so many signs.
bool may_miss_by_imprecision(const CandidateState& state, size_t terms) {
  constexpr double kLeastErrorToDoubt = 0.125;
  const double error = state.result->max_error.value_or(0) * std::sqrt(static_cast<double>(terms));
  return terms > 1 && state.imprecision.empty() && error >= kLeastErrorToDoubt;
}

// Adds to `undecided` those whose misses may be mere imprecision.
void on_sparse_data(TestBuffers& buffers, const std::vector<CandidateState*>& doubted, size_t terms,
                    std::vector<CandidateState*>& undecided) {
  for (CandidateState* state : doubted) {
    if (!state->in_play() || std::ranges::count(undecided, state) > 0) continue;
    const auto checked = examine(buffers, *state, Rule::near);
    if (!checked || checked->tally.misses == 0) continue;
    // That would shrink with the terms too, but rounding does not do it.
    if (const auto factor = common_factor(buffers.ops(), buffers.result(), checked->comparison.expected)) {
      condemn(*state->result,
              fmt::format("wrong values: {:.4g} times the right ones in {}", *factor, where(buffers, *checked)));
    } else if (may_miss_by_imprecision(*state, terms)) {
      undecided.push_back(state);
    } else {
      condemn(*state->result, "wrong values: " + where(buffers, *checked));
    }
  }
}

// A wrong index errs by 1 however few terms are alive, while imprecision halves with each quartering of them.
void on_live_terms(TestBuffers& buffers, const std::vector<CandidateState*>& doubted, std::span<const int64_t> terms) {
  buffers.set_sparse({terms.begin(), terms.end()}, 1);
  std::vector<CandidateState*> undecided;
  on_sparse_data(buffers, doubted, terms.size(), undecided);
  if (buffers.hides_negatives()) {
    buffers.negate();
    on_sparse_data(buffers, doubted, terms.size(), undecided);
  }
  const size_t quarter = (terms.size() + 3) / 4;
  for (size_t first = 0; first < terms.size() && !undecided.empty(); first += quarter) {
    on_live_terms(buffers, undecided, terms.subspan(first, std::min(quarter, terms.size() - first)));
    std::erase_if(undecided, [](const CandidateState* state) { return !state->in_play(); });
  }
}

// Tells a wrong index from mere imprecision.
void on_sparse_integers(TestBuffers& buffers, std::vector<CandidateState*> doubted, double seconds_each) {
  const std::chrono::duration<double> allowed(seconds_each * static_cast<double>(doubted.size()));
  const auto start = std::chrono::steady_clock::now();
  CoverageOrder order(buffers.term_box());
  for (int64_t round = 0; !doubted.empty() && order.dealt() < order.total(); ++round) {
    if (order.total() > kShortSum && round >= kLeastSparseRounds &&
        std::chrono::steady_clock::now() - start > allowed) {
      const std::string note =
          fmt::format("indexing checked on {} of each sum's terms, {}", percentage(order.dealt(), order.total()),
                      order.borders_done() ? "with both ends and all borders" : "ends and borders first");
      for (const CandidateState* state : doubted) add_coverage(*state->result, note);
      return;
    }
    on_live_terms(buffers, doubted, order.take(TestBuffers::kSparseTerms));
    std::erase_if(doubted, [](const CandidateState* state) { return !state->in_play(); });
  }
}

// TF32's operands err by up to 2^-11, which real values show unless the outputs are few.
bool may_use_tf32(const TestBuffers& buffers, const CandidateState& state) {
  constexpr double kFarBelowTf32 = 2e-5;
  constexpr int64_t kEnoughOutputs = 64;
  const int64_t outputs = buffers.result().elements();
  return buffers.problem().dtype == Dtype::f32 && (state.result->max_error > kFarBelowTf32 || outputs < kEnoughOutputs);
}

void probe_for_tf32(TestBuffers& buffers, const std::vector<CandidateState*>& suspects) {
  if (suspects.empty()) return;
  buffers.set_sparse(CoverageOrder(buffers.term_box()).take(TestBuffers::kSparseTerms), kProbeSize);
  for (const CandidateState* state : suspects) {
    const auto checked = examine(buffers, *state, Rule::probe);
    if (checked && 10 * checked->tally.misses > 9 * checked->tally.probed) {
      condemn(*state->result, "TF32 on f32, or a type as coarse: low bits are lost in " + where(buffers, *checked));
    }
  }
}

// An i8 result is exact or of no use, but the fault of an f32 kernel that is only close is ours for having tried it.
void decline_if_close_on_integers(const CandidateState& state) {
  Result& result = *state.result;
  if (!state.kernel->sums_integers_as_floats || result.verdict != Verdict::close) return;
  result.status = Status::unsupported;
  result.message = "this f32 kernel is not exact, so it cannot stand in for an i8 one";
  result.verdict = Verdict::unchecked;
  result.digest.clear();
  result.coverage.clear();
}

template <typename Test>
std::vector<CandidateState*> in_play(std::vector<CandidateState>& states, const Test& test) {
  std::vector<CandidateState*> found;
  for (CandidateState& state : states) {
    if (state.in_play() && test(state)) found.push_back(&state);
  }
  return found;
}

}  // namespace

void admit(TestBuffers& buffers, std::span<const Candidate> candidates) {
  std::vector<const Kernel*> kernels;
  for (const Candidate& candidate : candidates) kernels.push_back(candidate.kernel);
  const std::vector<std::string> reasons = buffers.reserve_scratch(kernels);
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (reasons[i].empty()) continue;
    candidates[i].result->status = Status::out_of_memory;
    candidates[i].result->message = reasons[i];
  }
}

void verify(TestBuffers& buffers, std::span<const Candidate> candidates, bool exhaustive) {
  std::vector<CandidateState> states;
  for (const Candidate& candidate : candidates) states.push_back({candidate});
  const auto all = [](const CandidateState&) { return true; };

  buffers.set_integers();
  for (CandidateState* state : in_play(states, all)) on_integers(buffers, *state);
  if (buffers.hides_negatives()) {
    buffers.negate();
    for (CandidateState* state : in_play(states, all)) on_integers(buffers, *state);
  }
  buffers.set_reals();
  for (CandidateState* state : in_play(states, all)) {
    add_coverage(*state->result, buffers.coverage());
    on_reals(buffers, *state);
  }

  const auto doubted = in_play(states, [](const CandidateState& d) { return d.result->verdict == Verdict::close; });
  on_sparse_integers(buffers, doubted, exhaustive ? HUGE_VAL : buffers.ops().allowance().sparse_seconds);
  const auto suspects = in_play(states, [&](const CandidateState& d) { return may_use_tf32(buffers, d); });
  probe_for_tf32(buffers, suspects);
  for (const CandidateState* state : in_play(states, [](const CandidateState& d) { return !d.imprecision.empty(); })) {
    condemn(*state->result, state->imprecision);
  }
  for (const CandidateState* state : doubted) decline_if_close_on_integers(*state);
  if (!doubted.empty() || !suspects.empty()) buffers.set_reals();
}

void run_unchecked(TestBuffers& buffers, std::span<const Candidate> candidates) {
  buffers.set_reals();
  for (const Candidate& candidate : candidates) {
    if (candidate.result->status == Status::ok)
      noting_failure(*candidate.result, [&] { launch(buffers, *candidate.kernel); });
  }
}

void verify_again(TestBuffers& buffers, const Candidate& candidate, const std::function<void()>& run, bool exhaustive) {
  CandidateState state{candidate, run};
  Result& result = *candidate.result;
  const bool was_exact = result.verdict == Verdict::exact;
  buffers.restore();
  if (const auto checked = examine(buffers, state, Rule::excess, widest_limit(buffers, state))) {
    result.max_error = std::max(result.max_error.value_or(0), checked->tally.excess);
    if (checked->tally.excess > exact_limit(buffers.problem().dtype, buffers.terms())) result.verdict = Verdict::close;
    if (checked->tally.misses > 0) condemn(result, "wrong values: " + beyond_limit(buffers, *checked));
  }
  // Real values cannot tell a dropped term from imprecision, and the winner is worth a long look.
  if (state.in_play() && result.verdict == Verdict::close) {
    result.coverage = buffers.coverage();
    on_sparse_integers(buffers, {&state}, exhaustive ? HUGE_VAL : buffers.ops().allowance().winner_sparse_seconds);
    if (state.in_play() && may_use_tf32(buffers, state)) probe_for_tf32(buffers, {&state});
    decline_if_close_on_integers(state);
    buffers.set_reals();
  }
  if (was_exact && result.verdict == Verdict::wrong)
    result.message += "; it passed at first, and did this after its timing runs";
}

}  // namespace convrig::check
