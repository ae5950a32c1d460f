#include "support/hash.h"

#include <xxhash.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "support/error.h"

namespace convrig {

uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string file_hash(const std::string& path) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset(state.get());
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 20, '\0');
  while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0) {
    XXH3_64bits_update(state.get(), block.data(), static_cast<size_t>(file.gcount()));
  }
  if (!file.eof()) throw Error("cannot read {}: {}", path, std::strerror(errno));
  return fmt::format("{:016x}", XXH3_64bits_digest(state.get()));
}

}  // namespace convrig
