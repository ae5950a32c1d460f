#include "harness/check/checker.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harness/check/coverage_order.h"
#include "harness/check/diagnosis.h"
#include "harness/check/verdict.h"
#include "support/text.h"

namespace convrig::check {
namespace {

// Sums up to this long, which is most but those of bwd_weight, are covered whatever that costs.
constexpr int64_t kShortSum = 8 * TestBuffers::kSparseTerms;
// Of longer ones, at least the two ends and the last borders are.
constexpr int64_t kLeastSparseRounds = 2;

constexpr std::string_view kImprecise = "too imprecise: ";
constexpr std::string_view kSparseRemark = "indexing checked on";

// What is known of a candidate so far.
struct CandidateState : Candidate {
  std::function<void()> run;  // How to run it, if not by its kernel's launch.
  bool matches_on_integers = true;
  std::string imprecision;  // Set if its error is beyond any verdict's limit, for use if no round shows a wrong index.

  std::string wrong_on_integers;  // Where, if that was beyond the limit too.

  int splits = 0;  // How many of its sparse rounds were split into quarters.

  bool in_play() const { return result->is_in_play(); }
};

// Nothing if the kernel failed or misbehaved; its result then says so.
std::optional<CheckResult> examine(TestBuffers& buffers, const CandidateState& state, Rule rule, double limit = 0) {
  const std::function<void()> by_launch = [&] { launch(buffers, *state.kernel); };
  std::optional<CheckResult> checked;
  noting_failure(*state.result,
                 [&] { checked = buffers.examine(*state.kernel, state.run ? state.run : by_launch, rule, limit); });
  if (!checked || checked->memory_fault.empty()) return checked;
  mark_wrong(*state.result, checked->memory_fault);
  return std::nullopt;
}

std::string beyond_limit(const TestBuffers& buffers, const CheckResult& checked) {
  return fmt::format("{} (on real values; excess {:.2g}, limit {:.2g})", where(buffers, checked), checked.tally.excess,
                     checked.comparison.limit);
}

// A kernel that has just missed runs on the same data again.
bool is_unsteady(TestBuffers& buffers, const CandidateState& state, const CheckResult& missed) {
  constexpr double kFarLess = 0.01;
  for (int call = 0; call < 2 && state.in_play(); ++call) {
    const auto again = examine(buffers, state, missed.comparison.rule, missed.comparison.limit);
    if (again && again->tally.excess < kFarLess * missed.tally.excess) return true;
  }
  return false;
}

std::string on_some_calls(const std::string& place) { return "wrong values on some calls and not on others: " + place; }

void on_integers(TestBuffers& buffers, CandidateState& state) {
  const double allowed = error_on_integers(buffers, widest_limit(buffers, *state.kernel));
  const auto checked = examine(buffers, state, Rule::rounded, allowed);
  if (!checked) return;
  state.matches_on_integers &= checked->tally.misses == 0;
  // Right kernels round an epilogue in different ways, so their digests would differ.
  if (!buffers.problem().is_fused()) state.result->digest = fmt::format("{:016x}", checked->tally.digest);
  if (checked->tally.excess <= allowed) return;
  const std::string place = where(buffers, *checked);
  if (is_unsteady(buffers, state, *checked)) return mark_wrong(*state.result, on_some_calls(place));
  if (!state.in_play()) return;
  // An error as large as the sums themselves is no imprecision. Of a smaller one, the sparse rounds will tell.
  if (buffers.problem().dtype == Dtype::i8 || checked->tally.excess > error_on_integers(buffers, 1))
    return mark_wrong(*state.result, "wrong values: " + place);
  state.wrong_on_integers = place;
  state.imprecision = fmt::format("{}{} (on integers)", kImprecise, place);
}

// It was right on the first data that it saw, and is far off on the second. Is it on the first, with other signs?
bool keeps_first_data(TestBuffers& buffers, const CandidateState& state) {
  const auto misses = [&](const Variant& variant) {
    buffers.set_variant(variant);
    const auto checked = state.in_play() ? examine(buffers, state, Rule::within, 1) : std::nullopt;
    return checked && checked->tally.misses > 0;
  };
  const bool keeps = (misses({.scale_of_b = -1}) || misses({.scale_of_a = -1})) && !misses({}) && state.in_play();
  buffers.set_reals();
  return keeps;
}

void on_reals(TestBuffers& buffers, CandidateState& state) {
  const auto checked = examine(buffers, state, Rule::excess, widest_limit(buffers, *state.kernel));
  if (!checked) return;
  const double excess = checked->tally.excess;
  state.result->max_error = excess;
  if (checked->tally.misses > 0) {
    const std::string place = beyond_limit(buffers, *checked);
    if (is_unsteady(buffers, state, *checked)) return mark_wrong(*state.result, on_some_calls(place));
    if (state.in_play() && state.matches_on_integers && excess > 1 && keeps_first_data(buffers, state))
      return mark_wrong(*state.result, "stale data: it is right only on the first inputs that it saw: " + place);
    if (!state.in_play()) return;
    // Integer arithmetic cannot be imprecise.
    state.imprecision = std::string(checked->comparison.limit == 0 ? "wrong values: " : kImprecise) + place;
  }
  // A verdict of `close` stands only if the sparse rounds agree.
  const bool exact = state.matches_on_integers && excess <= exact_limit(buffers.problem().dtype, buffers.terms());
  state.result->verdict = exact ? Verdict::exact : Verdict::close;
}

// Whether the error that real values showed could reach 0.5 in a sum of so many signs.
bool may_miss_by_imprecision(const CandidateState& state, size_t terms) {
  constexpr double kLeastErrorToDoubt = 0.125;
  const double error = state.result->max_error.value_or(0) * std::sqrt(static_cast<double>(terms));
  return terms > 1 && error >= kLeastErrorToDoubt && error < HUGE_VAL;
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
      mark_wrong(*state->result,
                 fmt::format("wrong values: {:.4g} times the right ones in {}", *factor, where(buffers, *checked)));
    } else if (may_miss_by_imprecision(*state, terms)) {
      // One that is beyond the limit is wrong either way. A wrong index shows after a few splits.
      constexpr int kMostSplitsForAMessage = 32;
      if (state->imprecision.empty() || ++state->splits <= kMostSplitsForAMessage) undecided.push_back(state);
    } else {
      const std::string& on_dense = state->wrong_on_integers;
      mark_wrong(*state->result, "wrong values: " + (on_dense.empty() ? where(buffers, *checked) : on_dense));
    }
  }
}

// A wrong index errs by 1 however few terms are alive, while imprecision halves with each quartering of them.
void on_live_terms(TestBuffers& buffers, const std::vector<CandidateState*>& doubted, std::span<const int64_t> terms) {
  buffers.set_sparse({terms.begin(), terms.end()});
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
          fmt::format("{} {} of each sum's terms, {}", kSparseRemark, percentage(order.dealt(), order.total()),
                      order.borders_done() ? "with both ends and all borders" : "ends and borders first");
      for (const CandidateState* state : doubted) add_remark(state->result->coverage, note);
      return;
    }
    on_live_terms(buffers, doubted, order.take(TestBuffers::kSparseTerms));
    std::erase_if(doubted, [](const CandidateState* state) { return !state->in_play(); });
  }
}

// The operands of TF32 and f16 err by up to 2^-11, which real values show unless the outputs are few.
constexpr double kFarBelowTf32 = 2e-5;

bool may_use_narrow_type(const TestBuffers& buffers, const CandidateState& state) {
  constexpr int64_t kEnoughOutputs = 64;
  const int64_t outputs = buffers.result().elements();
  return buffers.problem().dtype == Dtype::f32 && (state.result->max_error > kFarBelowTf32 || outputs < kEnoughOutputs);
}

// Where the low bits of the fine input are lost; empty if they are not.
std::string lost_bits(TestBuffers& buffers, const CandidateState& state) {
  const auto checked = examine(buffers, state, Rule::probe);
  if (!checked || checked->tally.misses == 0) return "";
  // A transform's error may hit the mark here and there. Without one, f32 holds every partial sum of this data.
  const bool has_no_excuse = state.matches_on_integers && state.result->max_error > kFarBelowTf32 &&
                             checked->comparison.expected.slack == nullptr;
  return has_no_excuse || 10 * checked->tally.misses > 9 * checked->tally.probed ? where(buffers, *checked) : "";
}

void probe_for_narrow_types(TestBuffers& buffers, const std::vector<CandidateState*>& suspects) {
  // So few that a sum's 6 bits, the probe's 14 and a few for Winograd's fractions fit f32's 24.
  constexpr int64_t kTerms = 64;
  if (suspects.empty()) return;
  const std::array roles{a_role(buffers.problem().dir), b_role(buffers.problem().dir)};
  std::vector<std::array<std::string, 2>> losses(suspects.size());
  // The ends of a sum may meet nothing but padding, so half of the terms are from between them.
  CoverageOrder order(buffers.term_box());
  std::vector<int64_t> terms = order.take(kTerms / 2);
  for (int64_t i = 0; i < kTerms / 2; ++i) terms.push_back((2 * i + 1) * order.total() / kTerms);
  std::ranges::sort(terms);
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  for (size_t input = 0; input < roles.size(); ++input) {
    buffers.set_sparse(terms, roles[input]);
    for (size_t i = 0; i < suspects.size(); ++i) {
      if (suspects[i]->in_play()) losses[i][input] = lost_bits(buffers, *suspects[i]);
    }
  }
  for (size_t i = 0; i < suspects.size(); ++i) {
    const auto& [of_a, of_b] = losses[i];
    if (!suspects[i]->in_play() || (of_a.empty() && of_b.empty())) continue;
    const std::string what = of_a.empty() || of_b.empty() ? std::string(1, "xwy"[roles[of_a.empty() ? 1 : 0]])
                                                          : "the operands, the sums or the result";
    mark_wrong(*suspects[i]->result, fmt::format("TF32 on f32, or a 16-bit type, for {}: low bits are lost in {}", what,
                                                 of_a.empty() ? of_b : of_a));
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
  if (candidates.empty()) return;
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
    add_remark(state->result->coverage, buffers.coverage());
    on_reals(buffers, *state);
  }

  const auto doubted = in_play(states, [](const CandidateState& d) { return d.result->verdict == Verdict::close; });
  on_sparse_integers(buffers, doubted, exhaustive ? HUGE_VAL : buffers.ops().allowance().sparse_seconds);
  const auto suspects = in_play(states, [&](const CandidateState& d) { return may_use_narrow_type(buffers, d); });
  probe_for_narrow_types(buffers, suspects);
  for (const CandidateState* state : in_play(states, [](const CandidateState& d) { return !d.imprecision.empty(); })) {
    mark_wrong(*state->result, state->imprecision);
  }
  for (const CandidateState* state : doubted) decline_if_close_on_integers(*state);
  if (!doubted.empty() || !suspects.empty()) buffers.set_reals();
}

bool is_only_imprecise(const Result& result) {
  return result.verdict == Verdict::wrong && result.message.starts_with(kImprecise);
}

void run_unchecked(TestBuffers& buffers, std::span<const Candidate> candidates) {
  if (candidates.empty()) return;
  buffers.set_reals();
  for (const Candidate& candidate : candidates) {
    if (candidate.result->status == Status::ok)
      noting_failure(*candidate.result, [&] { launch(buffers, *candidate.kernel); });
  }
}

void verify_again(TestBuffers& buffers, const Candidate& candidate, const std::function<void()>& run, bool exhaustive,
                  bool is_winner) {
  CandidateState state{candidate, run};
  Result& result = *candidate.result;
  const bool was_exact = result.verdict == Verdict::exact;
  const double first_error = result.max_error.value_or(0);
  state.matches_on_integers = was_exact;
  buffers.set_reals();
  if (const auto checked = examine(buffers, state, Rule::excess, widest_limit(buffers, *candidate.kernel))) {
    const double excess = checked->tally.excess;
    result.max_error = std::max(first_error, excess);
    if (excess > exact_limit(buffers.problem().dtype, buffers.terms())) result.verdict = Verdict::close;
    // Sums that are added in no fixed order err a little differently in each call.
    if (checked->tally.misses > 0)
      mark_wrong(result, std::string(excess < 2 * first_error ? kImprecise : "wrong values: ") +
                             beyond_limit(buffers, *checked));
  }
  // Real values cannot tell a dropped term from imprecision, and the winner is worth a long look.
  if (state.in_play() && result.verdict == Verdict::close && (is_winner || was_exact)) {
    const Allowance allowance = buffers.ops().allowance();
    const double seconds = is_winner ? allowance.winner_sparse_seconds : allowance.sparse_seconds;
    std::string kept;
    for (const std::string_view remark : split(result.coverage, ';')) {
      if (!contains(remark, kSparseRemark)) add_remark(kept, std::string(trim(remark)));
    }
    result.coverage = kept;
    on_sparse_integers(buffers, {&state}, exhaustive ? HUGE_VAL : seconds);
    if (state.in_play() && may_use_narrow_type(buffers, state)) probe_for_narrow_types(buffers, {&state});
    decline_if_close_on_integers(state);
    buffers.set_reals();
  }
  if (was_exact && result.verdict == Verdict::wrong)
    result.message += "; it passed at first, and did this after its timing runs";
}

}  // namespace convrig::check
