#include "results/compare/packed_results.h"

#include <cstring>
#include <type_traits>

namespace convrig::report {
namespace {

// The binding stops compiling when a result gains a field, so none can be forgotten.
void visit_packed_fields(auto& result, const auto& visit) {
  auto& [backend, device, library, cache, kernel, ran_as, status, message, verdict, max_error, coverage, notes, digest,
         timing, floor_us, workspace, is_default, is_best] = result;
  const auto visit_each = [&](auto&... fields) { (visit(fields), ...); };
  visit_each(backend, cache, kernel, ran_as, status, message, verdict, max_error, coverage, notes, digest, timing,
             floor_us, workspace, is_default, is_best);
}

struct FieldPacker {
  std::string& bytes;

  template <typename Plain>
  requires std::is_trivially_copyable_v<Plain>
  void operator()(const Plain& value) const { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void operator()(const std::string& text) const {
    (*this)(static_cast<uint32_t>(text.size()));
    bytes += text;
  }
};

struct FieldUnpacker {
  std::string_view& bytes;

  template <typename Plain>
  requires std::is_trivially_copyable_v<Plain>
  void operator()(Plain& value) const {
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  }
  void operator()(std::string& text) const {
    uint32_t size = 0;
    (*this)(size);
    if (size > 0) text = bytes.substr(0, size);
    bytes.remove_prefix(size);
  }
};

}  // namespace

void PackedResults::add(const Result& result) {
  visit_packed_fields(result, FieldPacker{bytes_});
  ++count_;
}

std::vector<Result> PackedResults::unpack() const {
  std::vector<Result> results(count_);
  std::string_view rest = bytes_;
  for (Result& result : results) visit_packed_fields(result, FieldUnpacker{rest});
  return results;
}

}  // namespace convrig::report
