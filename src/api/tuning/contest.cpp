#include "api/tuning/contest.h"

#include <algorithm>
#include <cmath>

#include "harness/runners/python/layer.h"
#include "runtime/plan/tally.h"
#include "support/process/python.h"

namespace convrig::api::tuning {
namespace {

CallTimes times_in(const Record& reply, const std::string& side) {
  const auto microseconds = [&](const std::string& key) {
    std::vector<double> samples;
    for (const int64_t picoseconds : reply.integers(key).value_or(Record::Integers{0}))
      samples.push_back(static_cast<double>(picoseconds) / 1e6);
    return samples;
  };
  return {microseconds(side + "_device_ps"), microseconds(side + "_host_ps")};
}

Accuracy accuracy_in(const Record& reply) {
  // JSON has no NaN, so an error that is not finite is absent.
  return {reply.real("routed_error").value_or(INFINITY), reply.real("stock_error").value_or(INFINITY),
          reply.flag("loses_nan").value_or(true)};
}

}  // namespace

Record record_of(const capture::CallSettings& settings) {
  Record record;
  record.add("benchmark", settings.benchmark);
  record.add("deterministic", settings.deterministic);
  record.add("deterministic_algorithms", settings.deterministic_algorithms);
  record.add("without_library", settings.without_library);
  record.add("threads", settings.threads);
  return record;
}

Contest::Contest(Settings settings, Messages& messages) : settings_(std::move(settings)), messages_(messages) {
  process::Python(settings_.python).require({"torch"});
  start();
}

void Contest::start() {
  process::Launch launch =
      process::Python(settings_.python)
          .launch("torch_worker/contest.py", {settings_.device, to_json(record_of(settings_.program))});
  worker_.emplace(std::move(launch));
  has_greeted_ = false;
}

// Throws a Refusal for what concerns only this layer.
Record Contest::ask(std::string_view op, const plan::Decision& decision, bool has_bias) {
  if (!worker_) start();
  worker_->allow(settings_.timeout);
  if (!std::exchange(has_greeted_, true)) {
    const std::string obstacle = worker_->receive().text("error");
    if (!obstacle.empty()) throw Error("{}", obstacle);
  }
  const capture::JournalFolder folder;
  plan::write_plan(folder.path() / "plan.json", {{decision}});
  Record request = runners::python::Layer(decision.entry.problem).request(op);
  request.add("bias", has_bias);
  request.add_text("folder", folder.path().string());
  Record reply;
  try {
    worker_->send(request);
    reply = worker_->receive();
  } catch (const process::Lost& lost) {
    worker_.reset();
    throw Refusal("PyTorch {}", lost.what());
  }
  if (const std::string error = reply.text("error"); !error.empty()) {
    worker_.reset();  // A fault on the GPU would spoil every later call.
    throw Refusal("PyTorch raised: {}", error);
  }
  plan::Totals totals = plan::read_totals(folder.path());
  if (totals.of(plan::Fate::fell_back) > 0) throw Refusal("{}", totals.counts[plan::Fate::fell_back].begin()->first);
  if (totals.of(plan::Fate::missed) > 0)
    throw Refusal("PyTorch takes it for {}", totals.counts[plan::Fate::missed].begin()->first);
  return reply;
}

// Nothing unless the kernel is fast enough. The decision gets PyTorch's time.
std::optional<Contest::Timed> Contest::time(plan::Decision& decision, const std::optional<plan::KernelChoice>& kernel,
                                            bool has_bias) {
  plan::Decision tried = decision;
  tried.reason.clear();
  tried.kernel = kernel;
  const Record reply = ask("time", tried, has_bias);
  const CallTimes routed = times_in(reply, "routed");
  const CallTimes stock = times_in(reply, "stock");
  decision.torch_us = tried.torch_us = stock.median_us();
  tried.time_us = routed.median_us();
  if (reply.flag("disturbed").value_or(false)) {
    messages_.warn(
        "other programs took the CPU while layers were timed, so their times and the expected saving are unsure; "
        "once the machine is idle, tune again into a new plan");
  }
  if (!kernel || !(settings_.force || is_faster(routed, stock))) return std::nullopt;
  return Timed{tried, (routed.median_us() + routed.pace_us()) / (stock.median_us() + stock.pace_us())};
}

bool Contest::decide(plan::Decision& decision, std::vector<plan::KernelChoice> candidates,
                     const std::optional<plan::KernelChoice>& holder, bool has_bias) {
  const capture::CallSettings& program = settings_.program;
  const auto objection_of_program = [&](const plan::KernelChoice& kernel) {
    return plan::why_not_allowed(kernel,
                                 {program.deterministic || program.deterministic_algorithms, program.without_library});
  };
  decision.reason = candidates.empty() ? "no kernel is exact on it" : objection_of_program(candidates.front());
  std::erase_if(candidates, [&](const auto& kernel) { return !objection_of_program(kernel).empty(); });
  if (!candidates.empty()) decision.reason = "no kernel is clearly faster";

  std::vector<Timed> winners;
  std::string failure;
  // Returns why it could not be timed.
  const auto enter = [&](const std::optional<plan::KernelChoice>& kernel) -> std::string {
    try {
      if (auto timed = time(decision, kernel, has_bias)) winners.push_back(*std::move(timed));
      return "";
    } catch (const Refusal& refusal) {
      return refusal.what();
    }
  };
  // Without a kernel there is still PyTorch's time to tell.
  if (candidates.empty()) failure = enter(std::nullopt);
  for (const plan::KernelChoice& kernel : candidates) {
    if (std::string cause = enter(kernel); !cause.empty()) failure = std::move(cause);
  }
  if (holder && objection_of_program(*holder).empty() && (!settings_.force || winners.empty())) enter(holder);
  std::ranges::stable_sort(winners, {}, &Timed::share);
  for (const Timed& winner : winners) {
    try {
      const std::string objection = objection_to(accuracy_in(ask("check", winner.decision, has_bias)));
      const plan::KernelChoice& kernel = *winner.decision.kernel;
      decision.reason = fmt::format("{} {}: {}", kernel.backend, kernel.name, objection);
      if (!objection.empty()) continue;
      decision = winner.decision;
      break;
    } catch (const Refusal& refusal) {
      failure = refusal.what();
    }
  }
  if (!failure.empty())
    messages_.left_out((decision.kernel ? "another kernel for " : "") + describe(decision.entry), failure);
  return decision.kernel || failure.empty();
}

}  // namespace convrig::api::tuning
