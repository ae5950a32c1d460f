#include "api/merge.h"

#include "api/results_source.h"
#include "results/store/merge.h"
#include "support/error.h"

namespace convrig::api {

void merge(const MergeRequest& request, Messages& messages) {
  if (request.inputs.empty()) throw Error("name the stores to merge");
  if (request.store.empty()) throw Error("name the store to merge into, with -o FILE");
  const auto read_rows = [&](const std::string& path) { return recorded_outcomes({path}, messages); };
  store::merge_stores(request.inputs, request.store, read_rows, messages);
}

}  // namespace convrig::api
