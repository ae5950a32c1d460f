#include "harness/runners/plugin/worker/build_task.h"

#include <algorithm>

#include "harness/runners/table.h"

namespace convrig::runners::plugin {
namespace {

// "eng0" in the conversion "f32 nhwc" is "eng0@f32+nhwc": one word, which no shell splits.
std::string name_in(const trial::Conversion& conversion, const std::string& offered) {
  std::string suffix = conversion.label;
  std::replace(suffix.begin(), suffix.end(), ' ', '+');
  return conversion.label.empty() ? offered : offered + '@' + suffix;
}

const Result* blame_on(const Job& job, const std::string& backend, const std::string& kernel) {
  const auto found = std::find_if(job.blamed.begin(), job.blamed.end(), [&](const Result& blamed) {
    return blamed.backend == backend && blamed.kernel == kernel;
  });
  return found != job.blamed.end() ? &*found : nullptr;
}

// A library goes on to its next kernel when one fails to build, but not when that takes the process with it.
bool would_be_chosen(const Candidate& candidate) {
  const Status status = candidate.result.status;
  return status == Status::ok || status == Status::crashed || status == Status::timeout;
}

}  // namespace

BuildTask::BuildTask(const loader::Plugin& plugin, Job job, const Problem& problem, const runners::Settings& settings,
                     WatchdogTable& watchdog, std::vector<Problem> slices)
    : plugin_(plugin),
      job_(std::move(job)),
      settings_(settings),
      watchdog_(watchdog),
      slices_(std::move(slices)),
      tiers_(trial::tiers_of(problem, {plugin.takes_conversions(), plugin.takes_epilogues()})) {
  // Tuning asks for the bare problem too, and times its own pass over the bias.
  if (settings.tuning && problem.is_fused()) {
    tiers_ = {{tiers_.front().front()}};
    if (!plugin.takes_epilogues()) tiers_.clear();
  }
  if (const Result* blamed = blame_on(job_, plugin.setup().backend, "")) {
    refusal_.emplace(blamed->status, blamed->message);
    tiers_.clear();
  }
}

void BuildTask::start(BuildPool& pool) {
  if (!pool.has_threads() || !plugin_.builds_in_parallel() || job_.only_kernel) return;
  pool_ = &pool;
  pool.submit(job_.id, [this] { try_next_tier(); });
}

bool BuildTask::is_building() const {
  return pool_ != nullptr && finished_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

std::deque<Candidate>& BuildTask::finish() {
  if (pool_ == nullptr) try_next_tier();
  finished_.wait();
  return candidates_;
}

void BuildTask::release(std::shared_ptr<BuildTask> task) {
  BuildPool* pool = task->pool_;
  const int64_t job = task->job_.id;
  auto work = [self = std::move(task)] {
    const std::string& backend = self->plugin_.setup().backend;
    for (Candidate& candidate : self->candidates_) {
      const WatchdogTable::Scope scope(self->watchdog_, {self->job_.id, backend, candidate.result.kernel});
      candidate.kernel.reset();
      candidate.on_slices.clear();
    }
    const WatchdogTable::Scope scope(self->watchdog_, {self->job_.id, backend, ""});
    self->candidates_.clear();
    self->last_resorts_.clear();
    self->slice_listings_.clear();
  };
  pool != nullptr ? pool->submit(job, std::move(work)) : work();
}

bool BuildTask::is_wanted(const std::string& kernel) const {
  if (job_.only_kernel) return kernel == *job_.only_kernel;
  return !by_name() || is_chosen(settings_, kernel);
}

void BuildTask::list(const trial::Conversion& conversion) {
  // A kernel that is asked for by name may be one that only an exhaustive listing has.
  const bool by_pattern = settings_.kernel.find_first_of("*?[") != std::string::npos;
  std::shared_ptr<const loader::Plugin::Listing> listing;
  try {
    const WatchdogTable::Scope scope(watchdog_, {job_.id, plugin_.setup().backend, ""});
    listing = plugin_.list(conversion.problem, settings_.exhaustive || (by_name() && !by_pattern));
  } catch (const KernelFailure& failure) {
    if (!refusal_ || (refusal_->status == Status::unsupported && failure.status != Status::unsupported))
      refusal_ = failure;
    return;
  }
  size_t offers = listing->offers.size();
  const Backend* own = find_backend(plugin_.setup().backend);
  if (own != nullptr && settings_.tuning && !settings_.exhaustive && settings_.kernel == "all")
    offers = std::min(offers, own->kernels_for_tuning.value_or(offers));
  for (size_t position = 0; position < offers; ++position) {
    const loader::Plugin::Offer& offer = listing->offers[position];
    Result result = plugin_.setup().blank_result(settings_.cache);
    result.kernel = name_in(conversion, offer.name);
    result.ran_as =
        conversion.label + (conversion.label.empty() || offer.ran_as.empty() ? "" : ", then ") + offer.ran_as;
    if (first_offered_.empty() && !offer.has(CONVRIG_LAST_RESORT)) first_offered_ = result.kernel;
    if (!is_wanted(result.kernel)) continue;
    (offer.has(CONVRIG_LAST_RESORT) ? last_resorts_ : candidates_)
        .push_back({&plugin_, conversion, listing, position, std::move(result)});
  }
}

bool BuildTask::any_taken() const {
  return std::any_of(candidates_.begin(), candidates_.end(),
                     [](const Candidate& candidate) { return candidate.result.status != Status::unsupported; });
}

void BuildTask::try_next_tier() {
  const size_t first = candidates_.size();
  if (any_taken()) return conclude();
  while (candidates_.size() == first && next_tier_ < tiers_.size()) {
    for (const trial::Conversion& conversion : tiers_[next_tier_++]) list(conversion);
  }
  if (candidates_.size() > first) return build_from(first);
  if (last_resorts_.empty()) return conclude();
  // One is slow enough.
  candidates_.push_back(std::move(last_resorts_.front()));
  last_resorts_.pop_front();
  build_from(first);
}

void BuildTask::build_from(size_t first) {
  const size_t end = candidates_.size();
  const bool default_only = settings_.kernel == "default";
  if (pool_ == nullptr || default_only) {
    for (size_t i = first; i < end; ++i) {
      build(candidates_[i]);
      if (!default_only || !would_be_chosen(candidates_[i])) continue;
      candidates_.erase(candidates_.begin() + static_cast<ptrdiff_t>(i) + 1, candidates_.end());
      std::erase_if(candidates_,
                    [](const Candidate& passed_over) { return passed_over.result.status == Status::unsupported; });
      break;
    }
    return try_next_tier();
  }
  unbuilt_ = end - first;
  // Once the last task is submitted, this object may be gone at any moment.
  BuildPool& pool = *pool_;
  const int64_t job = job_.id;
  for (size_t i = first; i < end; ++i) {
    pool.submit(job, [this, i] {
      build(candidates_[i]);
      // Here it keeps no device waiting. The first is most likely the default, which is not screened.
      for (size_t slice = 0; slice < (i == 0 ? std::min<size_t>(slices_.size(), 1) : slices_.size()); ++slice)
        on_slice(candidates_[i], slice);
      if (--unbuilt_ == 0) try_next_tier();
    });
  }
}

void BuildTask::build(Candidate& candidate) {
  Result& result = candidate.result;
  noting_failure(result, [&] {
    if (const Result* blamed = blame_on(job_, result.backend, result.kernel)) {
      throw KernelFailure(blamed->status, blamed->message);
    }
    const WatchdogTable::Scope scope(watchdog_, {job_.id, result.backend, result.kernel});
    candidate.kernel = plugin_.build(candidate.listing, candidate.position);
  });
}

Candidate* BuildTask::on_slice(Candidate& candidate, size_t slice) {
  if (!candidate.kernel || candidate.offer().has(CONVRIG_SLOW_BUILD)) return nullptr;
  candidate.on_slices.resize(slices_.size());
  std::unique_ptr<Candidate>& part = candidate.on_slices[slice];
  if (!part) {
    part = std::make_unique<Candidate>(Candidate{.plugin = &plugin_, .result = candidate.result});
    noting_failure(part->result, [&] { build_for_slice(candidate, slice, *part); });
  }
  return part->kernel ? part.get() : nullptr;
}

void BuildTask::build_for_slice(const Candidate& whole, size_t slice, Candidate& part) {
  const std::string& label = whole.conversion.label;
  bool has_conversion = false;
  for (const auto& tier : trial::tiers_of(slices_[slice], {plugin_.takes_conversions(), plugin_.takes_epilogues()})) {
    const auto same = std::ranges::find(tier, label, &trial::Conversion::label);
    if (same != tier.end() && !std::exchange(has_conversion, true)) part.conversion = *same;
  }
  if (!has_conversion) return;
  const KernelId kernel{job_.id, whole.result.backend, whole.result.kernel};
  {
    const std::lock_guard lock(slice_mutex_);
    const auto [entry, is_new] = slice_listings_.try_emplace({slice, label});
    const WatchdogTable::Scope scope(watchdog_, kernel);
    if (is_new) entry->second = plugin_.list(part.conversion.problem, false);
    part.listing = entry->second;
  }
  const std::string& name = whole.offer().name;
  const auto is_listed = [&] {
    const std::vector<loader::Plugin::Offer>& offers = part.listing->offers;
    part.position = static_cast<size_t>(std::ranges::find(offers, name, &loader::Plugin::Offer::name) - offers.begin());
    return part.position < offers.size();
  };
  const WatchdogTable::Scope scope(watchdog_, kernel);
  if (!part.listing || !is_listed()) part.listing = plugin_.list(part.conversion.problem, false, name.c_str());
  if (is_listed()) part.kernel = plugin_.build(part.listing, part.position);
}

void BuildTask::conclude() {
  // Among the kernels that a pattern picks, the first is the default only if it was the first of all.
  for (Candidate& candidate : candidates_) {
    if (!would_be_chosen(candidate)) continue;
    candidate.result.is_default = !by_name() || candidate.result.kernel == first_offered_;
    break;
  }
  if (candidates_.empty() || (refusal_ && refusal_->status != Status::unsupported)) {
    Result result = plugin_.setup().blank_result(settings_.cache);
    result.status = refusal_ ? refusal_->status : Status::unsupported;
    result.message = refusal_ ? refusal_->what() : "the back end offers no kernel for it";
    if (result.status == Status::unsupported && !first_offered_.empty()) {
      result.message = fmt::format("--kernel {} matches none of its kernels, such as {}", in_quotes(settings_.kernel),
                                   first_offered_);
    }
    candidates_.push_back({.plugin = &plugin_, .result = std::move(result)});
  }
  // Moved out first, since the waiting thread may destroy this object as soon as the value is set.
  std::exchange(done_, {}).set_value();
}

}  // namespace convrig::runners::plugin
