#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "support/error.h"

namespace convrig::models {

/// Takes little-endian fields from the front of some bytes. Throws a Refusal on running out.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, uint64_t start = 0) : rest_(bytes) { take(start); }

  bool empty() const { return rest_.empty(); }
  std::string_view take(uint64_t size) {
    if (size > rest_.size()) throw Refusal("it is cut short or damaged");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::string_view line() {
    const std::string_view taken = take(rest_.find('\n'));
    take(1);
    return taken;
  }
  template <typename Number>
  Number number() {
    Number value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace convrig::models
