#include "api/compare.h"

#include <future>

#include "api/results_source.h"

namespace convrig::api {

Compared compare(const CompareRequest& request, Messages& messages) {
  const auto load = [&](const std::string& path, const std::vector<std::string>& only) {
    return std::make_unique<std::vector<report::Run>>(
        load_runs({path}, only, messages, nullptr, report::RunUse::comparing));
  };
  // Reading takes most of the time. One source, which may be a stream, is not read twice at once.
  auto b =
      std::async(request.a != request.b ? std::launch::async : std::launch::deferred, load, request.b, request.only_b);
  Compared compared{load(request.a, request.only_a), b.get()};
  compared.comparisons = report::compare_files(*compared.a, *compared.b, request.options, messages);
  return compared;
}

}  // namespace convrig::api
