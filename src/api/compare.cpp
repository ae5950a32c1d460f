#include "api/compare.h"

#include "api/results_source.h"

namespace convrig::api {

Compared compare(const CompareRequest& request, Messages& messages) {
  const auto load = [&](const std::string& path, const std::vector<std::string>& only) {
    return std::make_unique<std::vector<report::Run>>(report::split_by_backend(load_runs({path}, only, messages)));
  };
  Compared compared{load(request.a, request.only_a), load(request.b, request.only_b)};
  compared.comparisons = report::compare_files(*compared.a, *compared.b, request.options, messages);
  return compared;
}

}  // namespace convrig::api
