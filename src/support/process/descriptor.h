#pragma once

#include <utility>

namespace convrig::process {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_ = -1;
};

/// Both ends of a stream socket. Throws std::system_error.
std::pair<Descriptor, Descriptor> open_socket();
/// /dev/null, for reading and writing.
Descriptor open_null();

}  // namespace convrig::process
