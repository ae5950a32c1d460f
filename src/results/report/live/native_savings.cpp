#include "results/report/live/native_savings.h"

#include "results/compare/significance.h"
#include "results/report/units.h"

namespace convrig::report {

void NativeSavings::add(const Outcome& outcome) {
  const Result* library = outcome.best_of("cudnn");
  if (library == nullptr) return;
  const auto count = static_cast<double>(outcome.entry.count);
  cudnn_us_ += count * library->timing->time_us;
  const Result* native = outcome.best_of(kNativeBackend);
  if (native == nullptr || judge_shift(*library->timing, *native->timing, kDefaultThreshold) != Shift::faster) return;
  ++won_;
  saved_us_ += count * (library->timing->time_us - native->timing->time_us);
}

std::optional<std::string> NativeSavings::sentence(std::string_view where) const {
  if (won_ == 0) return std::nullopt;
  return fmt::format(
      "Native kernels win {}{} and would save {} of cuDNN's best {} ({:.2f}x); 'convrig tune' puts them into a program",
      counted(won_, "problem"), where, format_time(saved_us_), format_time(cudnn_us_),
      cudnn_us_ / (cudnn_us_ - saved_us_));
}

}  // namespace convrig::report
