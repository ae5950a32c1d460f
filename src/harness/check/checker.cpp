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
constexpr int64_t kShortSum = 8 * Stage::kSparseTerms;
// Of longer ones, at least the two ends and the last borders are.
constexpr int64_t kLeastSparseRounds = 2;

// What is known of an entrant so far.
struct Dossier : Entrant {
  std::function<void()> run;  // How to run it, if not by its subject's launch.
  bool matches_on_integers = false;
  std::string imprecision;  // Set if its error is beyond any verdict's limit, for use if no round shows a wrong index.

  bool in_play() const { return result->status == Status::ok && result->verdict != Verdict::wrong; }
};

void condemn(Result& result, std::string why) {
  result.verdict = Verdict::wrong;
  result.message = std::move(why);
}

void launch(const Stage& stage, const Subject& subject) {
  const std::vector<void*> scratch = stage.scratch_of(subject);
  const auto once = [&] { subject.launch(stage.operands(), scratch); };
  subject.watch ? subject.watch(once) : once();
}

// Nothing if the kernel failed or misbehaved; its result then says so.
std::optional<Evidence> examine(Stage& stage, const Dossier& dossier, Rule rule, double limit = 0) {
  const std::function<void()> by_subject = [&] { launch(stage, *dossier.subject); };
  std::optional<Evidence> evidence;
  noting_failure(*dossier.result, [&] {
    evidence = stage.examine(*dossier.subject, dossier.run ? dossier.run : by_subject, rule, limit);
  });
  if (!evidence || evidence->misconduct.empty()) return evidence;
  condemn(*dossier.result, evidence->misconduct);
  return std::nullopt;
}

std::string where(const Stage& stage, const Evidence& evidence) {
  return diagnose(stage.executor(), stage.problem(), stage.result(), evidence.comparison);
}

double widest_limit(const Stage& stage, const Dossier& dossier) {
  const Dtype dtype = dossier.subject->sums_integers_as_floats ? Dtype::f32 : stage.problem().dtype;
  return std::max(exact_limit(dtype, stage.terms()), close_limit(dtype));
}

std::string beyond_limit(const Stage& stage, const Evidence& evidence) {
  return fmt::format("{} (on real values; excess {:.2g}, limit {:.2g})", where(stage, evidence), evidence.tally.excess,
                     evidence.comparison.limit);
}

void on_integers(Stage& stage, Dossier& dossier) {
  const auto evidence = examine(stage, dossier, Rule::rounded);
  if (!evidence) return;
  dossier.matches_on_integers = evidence->tally.misses == 0;
  dossier.result->digest = fmt::format("{:016x}", evidence->tally.digest);
  // No product is above 4, so this is at least the error that the limit allows any sum.
  const double allowed = widest_limit(stage, dossier) * 4 * std::sqrt(static_cast<double>(stage.terms()));
  if (evidence->tally.excess > allowed) condemn(*dossier.result, "wrong values: " + where(stage, *evidence));
}

void on_reals(Stage& stage, Dossier& dossier) {
  const auto evidence = examine(stage, dossier, Rule::excess, widest_limit(stage, dossier));
  if (!evidence) return;
  const double excess = evidence->tally.excess;
  dossier.result->max_error = excess;
  if (evidence->tally.misses > 0) {
    // Integer arithmetic cannot be imprecise.
    const bool is_integer = evidence->comparison.limit == 0;
    dossier.imprecision = (is_integer ? "wrong values: " : "too imprecise: ") + beyond_limit(stage, *evidence);
  }
  // A verdict of `close` stands only if the sparse rounds agree.
  const bool exact = dossier.matches_on_integers && excess <= exact_limit(stage.problem().dtype, stage.terms());
  dossier.result->verdict = exact ? Verdict::exact : Verdict::close;
}

void add_coverage(Result& result, const std::string& note) {
  if (!note.empty()) result.coverage += (result.coverage.empty() ? "" : "; ") + note;
}

// Whether the error that real values showed, and that its verdict allows, could reach 0.5 in a sum of so many signs.
bool may_miss_by_imprecision(const Dossier& dossier, size_t terms) {
  constexpr double kLeastErrorToDoubt = 0.125;
  const double error = dossier.result->max_error.value_or(0) * std::sqrt(static_cast<double>(terms));
  return terms > 1 && dossier.imprecision.empty() && error >= kLeastErrorToDoubt;
}

// A wrong index errs by 1 however few terms are alive, while imprecision halves with each quartering of them.
void on_live_terms(Stage& stage, const std::vector<Dossier*>& doubted, std::span<const int64_t> terms) {
  stage.set_sparse({terms.begin(), terms.end()}, 1);
  std::vector<Dossier*> undecided;
  for (Dossier* dossier : doubted) {
    const auto evidence = examine(stage, *dossier, Rule::near);
    if (!evidence || evidence->tally.misses == 0) continue;
    // That would shrink with the terms too, but rounding does not do it.
    if (const auto factor = common_factor(stage.executor(), stage.result(), evidence->comparison.expected)) {
      condemn(*dossier->result,
              fmt::format("wrong values: {:.4g} times the right ones in {}", *factor, where(stage, *evidence)));
    } else if (may_miss_by_imprecision(*dossier, terms.size())) {
      undecided.push_back(dossier);
    } else {
      condemn(*dossier->result, "wrong values: " + where(stage, *evidence));
    }
  }
  const size_t quarter = (terms.size() + 3) / 4;
  for (size_t first = 0; first < terms.size() && !undecided.empty(); first += quarter) {
    on_live_terms(stage, undecided, terms.subspan(first, std::min(quarter, terms.size() - first)));
    std::erase_if(undecided, [](const Dossier* dossier) { return !dossier->in_play(); });
  }
}

// Tells a wrong index from mere imprecision.
void on_sparse_integers(Stage& stage, std::vector<Dossier*> doubted, double seconds_each) {
  const std::chrono::duration<double> allowed(seconds_each * static_cast<double>(doubted.size()));
  const auto start = std::chrono::steady_clock::now();
  CoverageOrder order(stage.term_box());
  for (int64_t round = 0; !doubted.empty() && order.dealt() < order.total(); ++round) {
    if (order.total() > kShortSum && round >= kLeastSparseRounds &&
        std::chrono::steady_clock::now() - start > allowed) {
      const std::string note =
          fmt::format("indexing checked on {} of each sum's terms, {}", percentage(order.dealt(), order.total()),
                      order.borders_done() ? "with both ends and all borders" : "ends and borders first");
      for (const Dossier* dossier : doubted) add_coverage(*dossier->result, note);
      return;
    }
    on_live_terms(stage, doubted, order.take(Stage::kSparseTerms));
    std::erase_if(doubted, [](const Dossier* dossier) { return !dossier->in_play(); });
  }
}

// TF32's operands err by up to 2^-11, which real values show unless the outputs are few.
bool may_use_tf32(const Stage& stage, const Dossier& dossier) {
  constexpr double kFarBelowTf32 = 2e-5;
  constexpr int64_t kEnoughOutputs = 64;
  const int64_t outputs = stage.result().elements();
  return stage.problem().dtype == Dtype::f32 && (dossier.result->max_error > kFarBelowTf32 || outputs < kEnoughOutputs);
}

void probe_for_tf32(Stage& stage, const std::vector<Dossier*>& suspects) {
  if (suspects.empty()) return;
  stage.set_sparse(CoverageOrder(stage.term_box()).take(Stage::kSparseTerms), kProbeSize);
  for (const Dossier* dossier : suspects) {
    const auto evidence = examine(stage, *dossier, Rule::probe);
    if (evidence && 10 * evidence->tally.misses > 9 * evidence->tally.probed) {
      condemn(*dossier->result, "TF32 on f32, or a type as coarse: low bits are lost in " + where(stage, *evidence));
    }
  }
}

// An i8 result is exact or of no use, but the fault of an f32 kernel that is only close is ours for having tried it.
void decline_if_close_on_integers(const Dossier& dossier) {
  Result& result = *dossier.result;
  if (!dossier.subject->sums_integers_as_floats || result.verdict != Verdict::close) return;
  result.status = Status::unsupported;
  result.message = "this f32 kernel is not exact, so it cannot stand in for an i8 one";
  result.verdict = Verdict::unchecked;
  result.digest.clear();
  result.coverage.clear();
}

template <typename Test>
std::vector<Dossier*> in_play(std::vector<Dossier>& dossiers, const Test& test) {
  std::vector<Dossier*> found;
  for (Dossier& dossier : dossiers) {
    if (dossier.in_play() && test(dossier)) found.push_back(&dossier);
  }
  return found;
}

}  // namespace

void admit(Stage& stage, std::span<const Entrant> entrants) {
  std::vector<const Subject*> subjects;
  for (const Entrant& entrant : entrants) subjects.push_back(entrant.subject);
  const std::vector<std::string> reasons = stage.reserve_scratch(subjects);
  for (size_t i = 0; i < entrants.size(); ++i) {
    if (reasons[i].empty()) continue;
    entrants[i].result->status = Status::out_of_memory;
    entrants[i].result->message = reasons[i];
  }
}

void verify(Stage& stage, std::span<const Entrant> entrants, bool exhaustive) {
  std::vector<Dossier> dossiers;
  for (const Entrant& entrant : entrants) dossiers.push_back({entrant});
  const auto all = [](const Dossier&) { return true; };

  stage.set_integers();
  for (Dossier* dossier : in_play(dossiers, all)) on_integers(stage, *dossier);
  stage.set_reals();
  for (Dossier* dossier : in_play(dossiers, all)) {
    add_coverage(*dossier->result, stage.coverage());
    on_reals(stage, *dossier);
  }

  const auto doubted = in_play(dossiers, [](const Dossier& d) { return d.result->verdict == Verdict::close; });
  on_sparse_integers(stage, doubted, exhaustive ? HUGE_VAL : stage.executor().allowance().sparse_seconds);
  const auto suspects = in_play(dossiers, [&](const Dossier& d) { return may_use_tf32(stage, d); });
  probe_for_tf32(stage, suspects);
  for (const Dossier* dossier : in_play(dossiers, [](const Dossier& d) { return !d.imprecision.empty(); })) {
    condemn(*dossier->result, dossier->imprecision);
  }
  for (const Dossier* dossier : doubted) decline_if_close_on_integers(*dossier);
  if (!doubted.empty() || !suspects.empty()) stage.set_reals();
}

void run_unchecked(Stage& stage, std::span<const Entrant> entrants) {
  stage.set_reals();
  for (const Entrant& entrant : entrants) {
    if (entrant.result->status == Status::ok) noting_failure(*entrant.result, [&] { launch(stage, *entrant.subject); });
  }
}

void verify_again(Stage& stage, const Entrant& entrant, const std::function<void()>& run, bool exhaustive) {
  Dossier dossier{entrant, run};
  Result& result = *entrant.result;
  const bool was_exact = result.verdict == Verdict::exact;
  stage.restore();
  if (const auto evidence = examine(stage, dossier, Rule::excess, widest_limit(stage, dossier))) {
    result.max_error = std::max(result.max_error.value_or(0), evidence->tally.excess);
    if (evidence->tally.excess > exact_limit(stage.problem().dtype, stage.terms())) result.verdict = Verdict::close;
    if (evidence->tally.misses > 0) condemn(result, "wrong values: " + beyond_limit(stage, *evidence));
  }
  // Real values cannot tell a dropped term from imprecision, and the winner is worth a long look.
  if (dossier.in_play() && result.verdict == Verdict::close) {
    result.coverage = stage.coverage();
    on_sparse_integers(stage, {&dossier}, exhaustive ? HUGE_VAL : stage.executor().allowance().winner_sparse_seconds);
    if (dossier.in_play() && may_use_tf32(stage, dossier)) probe_for_tf32(stage, {&dossier});
    decline_if_close_on_integers(dossier);
    stage.set_reals();
  }
  if (was_exact && result.verdict == Verdict::wrong)
    result.message += "; it passed at first, and did this after its timing runs";
}

}  // namespace convrig::check
