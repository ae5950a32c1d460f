#include "results/compare/packed_results.h"

#include <cstring>
#include <type_traits>
#include <utility>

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

// Gives `take` each run of bytes that the fields are packed as.
template <typename Take>
struct FieldPacker {
  Take take;

  template <typename Plain>
  requires std::is_trivially_copyable_v<Plain>
  void operator()(const Plain& value) const { take(&value, sizeof value); }
  void operator()(const std::string& text) const {
    (*this)(static_cast<uint32_t>(text.size()));
    if (!text.empty()) take(text.data(), text.size());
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
    text.clear();
    if (size > 0) text.append(bytes.data(), size);
    bytes.remove_prefix(size);
  }
};

}  // namespace

// This and unpack are flattened, so that a field of fixed size costs one move and no call.
[[gnu::flatten]] void PackedResults::add(const Result& result) {
  const auto for_each_piece = [&]<typename Take>(Take take) { visit_packed_fields(result, FieldPacker<Take>{take}); };
  size_t added = 0;
  for_each_piece([&](const void* /*piece*/, size_t size) { added += size; });
  bytes_.append(added, '\0');
  char* next = bytes_.data() + bytes_.size() - added;
  for_each_piece([&](const void* piece, size_t size) { std::memcpy(std::exchange(next, next + size), piece, size); });
  ++count_;
}

[[gnu::flatten]] void PackedResults::unpack(std::vector<Result>& results) const {
  results.resize(count_);
  std::string_view rest = bytes_;
  for (Result& result : results) visit_packed_fields(result, FieldUnpacker{rest});
}

}  // namespace convrig::report
